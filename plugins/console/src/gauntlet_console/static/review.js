// Lazy loading of long diffs, and keyboard navigation between lines.
const takesComments = (line) => document.getElementById("decision") && line.closest("[data-path]");

function prepare(container) {
  for (const line of container.querySelectorAll(".line")) line.disabled = !takesComments(line);
  // Each file has one tab stop. The arrow keys move between lines.
  container.closest(".file").querySelector(".line")?.setAttribute("tabindex", 0);
}

const later = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => load(target)),
  { rootMargin: "1500px" },
);

// Replaces a link to a part of a diff with that part. Returns whether the part could be fetched.
export async function load(link) {
  later.unobserve(link);
  const response = await fetch(link.href);
  if (!response.ok) return false;
  const part = new DOMParser().parseFromString(await response.text(), "text/html").body.firstChild;
  link.replaceWith(part);
  if (part.isConnected) prepare(part);
  return true;
}

for (const link of document.querySelectorAll(".later")) later.observe(link);
for (const file of document.querySelectorAll(".file")) prepare(file);

addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("a[href^='#finding']")) document.getElementById(target.hash.slice(1)).open = true;
  if (target.matches(".later")) {
    event.preventDefault();
    load(target);
  }
});

addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".line")) return;
  event.preventDefault();
  const lines = [...document.querySelectorAll(".line:enabled")];
  lines[lines.indexOf(event.target) + step]?.focus();
});
