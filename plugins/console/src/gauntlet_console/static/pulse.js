// A shared worker: however many tabs are open, the console is asked once a second.
const tabs = new BroadcastChannel("gauntlet-pulse");

async function beat() {
  try {
    const response = await fetch("/pulse");
    tabs.postMessage(response.ok ? await response.json() : null);
  } catch {
    tabs.postMessage(null);
  }
  setTimeout(beat, 1000);
}

beat();
