// Shows each notification once, in one tab.
const MAX_REMEMBERED = 200;
const TOAST_MS = 12000;

const ask = document.getElementById("allow-notices");
ask.hidden = globalThis.Notification?.permission !== "default";
ask.onclick = () => Notification.requestPermission().then(() => (ask.hidden = true));

export function showNotices(notices) {
  for (const notice of notices) {
    if (document.hidden) {
      const allowed = globalThis.Notification?.permission === "granted";
      if (allowed && !notice.on_desktop && isNew(notice, "raised")) showOnDesktop(notice);
    } else if (isNew(notice, "toasted") && !isShown(notice)) {
      toast(notice);
    }
  }
}

const isShown = ({ url }) => `${location.pathname}/`.startsWith(`${url}/`);

function isNew({ key }, how) {
  const shown = JSON.parse(localStorage[how] ?? "[]");
  if (shown.includes(key)) return false;
  localStorage[how] = JSON.stringify([...shown, key].slice(-MAX_REMEMBERED));
  return true;
}

function showOnDesktop({ key, title, body, url }) {
  new Notification(title, { body, tag: key }).onclick = () => {
    focus();
    location = url;
  };
}

function toast({ title, body, url }) {
  const link = Object.assign(document.createElement("a"), { href: url, className: "card toast" });
  link.append(Object.assign(document.createElement("b"), { textContent: title }), body);
  document.getElementById("toasts").append(link);
  setTimeout(() => link.remove(), TOAST_MS);
}
