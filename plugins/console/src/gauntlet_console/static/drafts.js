// Keeps what is typed into a form with `data-draft="KEY"`, until the server has accepted it.
// Forms with the same key share one draft. Each field is stored apart, so that two tabs do not
// overwrite each other's fields.
const FIELDS = ":is(textarea, select, input:not([type]), input[type='text'])[name]";

export const draftOf = (form) => draftNamed(form.dataset.draft);

function draftNamed(key) {
  const prefix = `draft\n${key}\n`;
  const keys = () => Object.keys(localStorage).filter((each) => each.startsWith(prefix));
  return {
    keys,
    names: () => keys().map((each) => each.slice(prefix.length)),
    get: (name) => localStorage.getItem(prefix + name),
    set: (name, value) => localStorage.setItem(prefix + name, value),
    delete: (name) => localStorage.removeItem(prefix + name),
  };
}

export function restoreDrafts() {
  for (const field of document.querySelectorAll(`form[data-draft] ${FIELDS}`)) {
    const kept = draftOf(field.form).get(field.name);
    if (kept === null || kept === field.value) continue;
    if (field.options && ![...field.options].some(({ value }) => value === kept)) continue;
    field.value = kept;
    field.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

// The server answers an accepted form with a redirect, and a refused one with a page.
function forgetAcceptedDraft() {
  const sent = JSON.parse(sessionStorage.getItem("sent-draft") ?? "[]");
  sessionStorage.removeItem("sent-draft");
  const [{ type, redirectCount }] = performance.getEntriesByType("navigation");
  if (type === "navigate" && redirectCount) sent.forEach((key) => localStorage.removeItem(key));
}

// `data-takes-over` lists the keys of drafts whose own forms are gone.
function takeOverDrafts(form) {
  const own = draftOf(form);
  for (const left of JSON.parse(form.dataset.takesOver).map(draftNamed)) {
    for (const name of left.names()) {
      own.set(name, [own.get(name), left.get(name)].filter(Boolean).join("\n\n"));
      left.delete(name);
    }
  }
}

addEventListener("input", ({ target: field }) => {
  if (field.matches(`form[data-draft] ${FIELDS}`)) draftOf(field.form).set(field.name, field.value);
});
addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (defaultPrevented || !("draft" in form.dataset)) return;
  sessionStorage.setItem("sent-draft", JSON.stringify(draftOf(form).keys()));
});
addEventListener("storage", restoreDrafts);

forgetAcceptedDraft();
document.querySelectorAll("[data-takes-over]").forEach(takeOverDrafts);
restoreDrafts();
