// Line comments, keyboard navigation between lines, and lazy loading of long diffs.
const form = document.getElementById("decision");
const draft = JSON.parse(sessionStorage[form?.dataset.draft] ?? '{"text": "", "comments": {}}');

const placeOf = (line) => `${line.closest("[data-path]").dataset.path}:${line.dataset.line}`;
const quoteOf = (line) => line.dataset.quote ?? line.nextElementSibling.textContent.trim();
const written = () => Object.entries(draft.comments).filter(([, { text }]) => text.trim());
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function save() {
  sessionStorage[form.dataset.draft] = JSON.stringify(draft);
  const count = written().length;
  document.getElementById("comment-count").textContent = count
    ? `${count} line comment${count > 1 ? "s go" : " goes"} with it.`
    : "";
  form.text.setCustomValidity("");
}

function commentBox(line) {
  const row = line.parentElement;
  if (row.nextElementSibling?.matches(".comment")) return row.nextElementSibling.querySelector("textarea");
  const place = placeOf(line);
  const comment = (draft.comments[place] ??= { quote: quoteOf(line), text: "" });
  const field = make("textarea", { rows: 2, value: comment.text, placeholder: "What should change here?" });
  const label = make("label", { textContent: `Your comment on ${place}` });
  const remove = make("button", { type: "button", className: "quiet", textContent: "Remove" });
  const box = make("div", { className: "comment" });
  field.oninput = () => {
    comment.text = field.value;
    save();
  };
  field.onkeydown = ({ key }) => {
    if (key === "Escape") field.value ? line.focus() : remove.click();
  };
  remove.onclick = () => {
    delete draft.comments[place];
    save();
    box.remove();
    line.focus();
  };
  label.append(field);
  box.append(label, remove);
  row.after(box);
  return field;
}

function prepare(container) {
  for (const line of container.querySelectorAll(".line")) {
    line.disabled = !form;
    if (form && draft.comments[placeOf(line)]?.quote === quoteOf(line)) commentBox(line);
  }
  // Each file has one tab stop. The arrow keys move between lines.
  container.closest("[data-path]").querySelector(".line")?.setAttribute("tabindex", 0);
}

const later = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => load(target)),
  { rootMargin: "1500px" },
);

async function load(link) {
  later.unobserve(link);
  const response = await fetch(link.href);
  if (!response.ok) return;
  const part = new DOMParser().parseFromString(await response.text(), "text/html").body.firstChild;
  link.replaceWith(part);
  if (part.isConnected) prepare(part);
}

for (const link of document.querySelectorAll(".later")) later.observe(link);
for (const file of document.querySelectorAll("[data-path]")) prepare(file);

addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches(".line")) commentBox(target).focus();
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
  const lines = [...document.querySelectorAll(".line")];
  lines[lines.indexOf(event.target) + step]?.focus();
});

if (form) {
  form.text.value = draft.text;
  form.text.oninput = () => {
    draft.text = form.text.value;
    save();
  };
  // If a comment's line has changed, move the comment into the notes so that it stays visible.
  for (const [place, { quote, text }] of written()) {
    const same = (line) => placeOf(line) === place && quoteOf(line) === quote;
    const unread = (link) => place.startsWith(`${link.closest("[data-path]").dataset.path}:`);
    if ([...document.querySelectorAll(".line")].some(same)) continue;
    if ([...document.querySelectorAll(".later")].some(unread)) continue;
    form.text.value = draft.text = `${draft.text}\n\n${place}\n> ${quote}\n${text}`.trim();
    delete draft.comments[place];
  }
  form.onsubmit = (event) => {
    if (!("needsWords" in event.submitter.dataset) || draft.text.trim() || written().length) return;
    event.preventDefault();
    form.text.setCustomValidity("Say what should change, here or on a line.");
    form.text.reportValidity();
    form.text.onblur = () => form.text.setCustomValidity("");
  };
  const addComments = ({ formData }) => {
    for (const [place, { quote, text }] of written()) {
      Object.entries({ place, quote, comment: text }).forEach((field) => formData.append(...field));
    }
  };
  for (const each of document.querySelectorAll("#decision, #do-reject_terminal")) each.onformdata = addComments;
  save();
}
