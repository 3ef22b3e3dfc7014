// A shared worker that polls the console once a second, for all open tabs.
const tabs = new BroadcastChannel("gauntlet-pulse");

async function poll() {
  try {
    const response = await fetch("/pulse");
    tabs.postMessage(response.ok ? await response.json() : null);
  } catch {
    tabs.postMessage(null);
  }
  setTimeout(poll, 1000);
}

poll();
