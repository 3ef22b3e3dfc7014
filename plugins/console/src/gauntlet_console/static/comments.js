// Comments on lines. Each is a field of the decision's draft, named by its path, line and quote.
import { draftOf } from "./drafts.js";
import { load } from "./review.js";

const form = document.getElementById("decision");
const unsent = document.getElementById("unsent");
const draft = draftOf(form ?? unsent);
const fields = new Map();

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const quoteOf = (line) => line.dataset.quote ?? line.nextElementSibling.textContent.trim();
const nameOf = (line) => JSON.stringify([line.closest("[data-path]").dataset.path, line.dataset.line, quoteOf(line)]);

function comments() {
  const written = draft.names().filter((name) => name.startsWith("[") && draft.get(name).trim());
  return written.sort(new Intl.Collator("en", { numeric: true }).compare).map((name) => {
    const [path, number, quote] = JSON.parse(name);
    const isOutdated = fields.get(name)?.closest("#outdated-comments");
    const place = `${path}:${isOutdated ? `${parseInt(number)} (outdated)` : number}`;
    return { name, path, place, quote, text: draft.get(name) };
  });
}

function showCount() {
  const count = comments().length;
  document.getElementById("comment-count").textContent = count
    ? `${count} line comment${count > 1 ? "s go" : " goes"} with it.`
    : "";
  form.text.setCustomValidity("");
}

// `line` is the button that gets the focus back. An outdated comment has none.
function commentBox(name, caption, line) {
  const field = make("textarea", { rows: 2, value: draft.get(name), placeholder: "What should change here?" });
  const label = make("label", { textContent: caption });
  const remove = make("button", { type: "button", className: "quiet", textContent: "Remove" });
  const box = make("div", { className: "comment" });
  field.oninput = () => {
    draft.set(name, field.value);
    showCount();
  };
  field.onkeydown = ({ key }) => {
    if (key === "Escape") field.value ? line?.focus() : remove.click();
  };
  remove.onclick = () => {
    draft.delete(name);
    fields.delete(name);
    showCount();
    (box.closest(".across") ?? box).remove();
    line?.focus();
  };
  fields.set(name, field);
  label.append(field);
  box.append(label, remove);
  return box;
}

function fieldAt(line) {
  const name = nameOf(line);
  if (!fields.has(name)) {
    const [path, number] = JSON.parse(name);
    const row = line.closest(".row, .block");
    const box = commentBox(name, `Your comment on ${path}:${number}`, line);
    row.after(row.matches("tr") ? acrossTheTable(box) : box);
  }
  return fields.get(name);
}

function acrossTheTable(box) {
  const row = make("tr", { className: "across" });
  row.appendChild(make("td", { colSpan: 99 })).append(box);
  return row;
}

// The line that a comment was made on, or else the only line of its file that reads the same.
async function findLine({ name, path, quote }) {
  const file = document.querySelector(`[data-path="${CSS.escape(path)}"]`);
  if (!file) return null;
  for (;;) {
    const alike = [...file.querySelectorAll(".line")].filter((line) => quoteOf(line) === quote);
    const same = alike.find((line) => nameOf(line) === name);
    const unread = file.querySelector(".later");
    if (same || !unread || !(await load(unread))) return same ?? (alike.length === 1 ? alike[0] : null);
  }
}

async function restore(comment) {
  const { name, place, quote, text } = comment;
  const line = await findLine(comment);
  if (fields.has(name)) return;
  if (line && nameOf(line) === name) {
    fieldAt(line);
  } else if (line && !draft.get(nameOf(line))) {
    draft.set(nameOf(line), text);
    draft.delete(name);
    fieldAt(line).value = text;
  } else {
    const caption = `Your comment on ${place}, which is no longer here: ${quote}`;
    document.getElementById("outdated-comments").append(commentBox(name, caption));
  }
}

// Another tab may have written or sent some, and a decision sends exactly what the draft holds.
async function showDraft() {
  for (const [name, field] of fields) {
    if (field.value && draft.get(name) === null) field.placeholder = "Another tab has sent or removed this comment.";
    field.value = draft.get(name) ?? "";
  }
  showCount();
  for (const comment of comments()) if (!fields.has(comment.name)) await restore(comment);
}

function requireWords(event) {
  if (!("needsWords" in event.submitter.dataset) || form.text.value.trim() || comments().length) return;
  event.preventDefault();
  form.text.setCustomValidity("Say what should change, here or on a line.");
  form.text.reportValidity();
}

function addComments({ formData }) {
  for (const { place, quote, text } of comments()) {
    Object.entries({ place, quote, comment: text }).forEach((field) => formData.append(...field));
  }
}

if (form) {
  form.onsubmit = requireWords;
  form.onformdata = addComments;
  form.text.oninput = form.text.onblur = () => form.text.setCustomValidity("");
  addEventListener("click", ({ target }) => target.matches(".line") && fieldAt(target).focus());
  addEventListener("storage", showDraft);
  showDraft();
} else {
  const onLines = comments().map(({ place, quote, text }) => `${place}\n> ${quote}\n${text}`);
  const text = [draft.get("text") ?? "", ...onLines].join("\n\n").trim();
  unsent.querySelector("textarea").value = text;
  unsent.hidden = !text;
}
