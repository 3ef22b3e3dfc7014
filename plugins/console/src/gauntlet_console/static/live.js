// Keeps each element with `data-live` up to date, by fetching it again from the server.
import { restoreDrafts } from "./drafts.js";
import { showNotices } from "./notices.js";

const title = document.title;
let shownStamp, refreshing;

new SharedWorker("/static/pulse.js");
new BroadcastChannel("gauntlet-pulse").onmessage = async ({ data: pulse }) => {
  document.getElementById("offline").hidden = Boolean(pulse);
  if (!pulse) return;
  document.title = (pulse.waiting ? `(${pulse.waiting}) ` : "") + title;
  showNotices(pulse.notices);
  const due = pulse.stamp !== shownStamp || document.querySelector("[data-live][data-busy]");
  if (document.hidden || refreshing || !due) return;
  refreshing = true;
  try {
    for (const region of document.querySelectorAll("[data-live]")) await refresh(region);
    shownStamp = pulse.stamp;
  } catch {
    // The next pulse tries again.
  } finally {
    refreshing = false;
  }
};

async function fetchAgain(element, url) {
  const response = await fetch(url);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.getElementById(element.id);
}

async function refresh(region) {
  const fresh = await fetchAgain(region, region.dataset.live || location.href);
  if (!fresh) return;
  fresh.dataset.live = region.dataset.live;
  const follows = document.querySelector("[data-follow]");
  keepingTheEndInView(follows, () => morph(region, fresh));
  restoreDrafts();
  for (const log of region.querySelectorAll("[data-at-end]")) await extend(log, follows);
}

// A log only grows. The server sends it a window at a time, so this asks until it has the end.
async function extend(log, follows) {
  let more;
  do {
    more = await fetchAgain(log, log.dataset.more);
    if (!more) return;
    const isNew = (entry) => entry.textContent && !document.getElementById(entry.id);
    const entries = [...more.querySelector("[data-entries]").children].filter(isNew);
    keepingTheEndInView(follows, () => log.querySelector("[data-entries]").append(...entries));
    log.dataset.more = more.dataset.more;
  } while (!("atEnd" in more.dataset));
}

function keepingTheEndInView(follows, change) {
  const following = follows && isAtTheEnd();
  change();
  if (following) scrollTo(0, document.body.scrollHeight);
}

const isAtTheEnd = () => innerHeight + scrollY > document.body.scrollHeight - 40;

// Changes only what differs, to keep the focus, the selection and open `details` elements.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (isInUse(old) || old.matches("[data-more]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    value === null ? old.removeAttribute(name) : old.setAttribute(name, value);
  }
  const unmatched = Map.groupBy([...old.childNodes], identity);
  const pairs = [...fresh.childNodes].map((node) => [unmatched.get(identity(node))?.shift(), node]);
  for (const node of [...unmatched.values()].flat()) if (!isInUse(node)) node.remove();
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept) morph(kept, node);
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
  }
}

// A form in use stays, with the fingerprint of what its user saw, even if its action is gone.
const isInUse = (node) => node.matches?.("form:focus-within, form:has([open])");
const identity = (node) => `${node.nodeName}#${node.id ?? ""}`;

// A command takes a moment to start. Prevent a second submit during that time.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
addEventListener("keydown", ({ key }) => {
  const sheet = key === "Escape" && document.querySelector(".action [open]");
  if (!sheet) return;
  sheet.open = false;
  sheet.querySelector("summary").focus();
});
