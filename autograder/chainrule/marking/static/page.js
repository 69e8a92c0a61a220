// What every screen shares: building elements, dialogs, and talking to the server.

export const $ = (selector) => document.querySelector(selector);

/** Strings among the children stay text. Only the property `innerHTML` takes markup, which the server has cleaned. */
export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat(2).filter(Boolean));
  for (const link of properties.innerHTML ? element.querySelectorAll("a") : []) link.target = "_blank";
  return element;
}

export const points = (value) => String(+value.toFixed(4));
export const plural = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;
export const button = (key, text, onclick) => el("button", { type: "button", onclick }, key && el("kbd", {}, key), text);
export const scoreInput = (max, value) =>
  el("input.score", { type: "number", min: 0, max, step: "any", value: value ?? "", ariaLabel: "Points" });

/** The style sheet shows the number or the name. */
export function label({ members, number, name }) {
  const anonymous = el("span.number", {}, `${members > 1 ? "Group" : "Student"} ${number}`);
  return el("span", {}, anonymous, el("span.name", {}, name));
}

export function signature({ marker, via, time }) {
  if (!marker) return "in formgrader";
  const when = new Date(time.replace(/Z?$/, "Z")).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return `by ${marker}${{ sheet: " in a sheet", rubric: " through the rubric" }[via] ?? ""}, ${when}`;
}

/** Resolves to the value of the button that closed it, or to "" after Escape. */
export function ask(title, body, choices = { ok: "OK" }) {
  const buttons = Object.entries(choices).map(([value, text], index) =>
    el(index ? "button" : "button.primary", { value, formNoValidate: index > 0 }, text));
  const form = el("form", { method: "dialog" }, el("h2", {}, title), body, el("div.row", {}, buttons));
  const dialog = document.body.appendChild(el("dialog", {}, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

export class Refusal extends Error {}
export const session = { page: String(Math.random()), marker: localStorage.marker ?? "", keys: {} };
export const isBlocked = () => !$("#failure").hidden || Boolean($("dialog[open]"));
const READS = new Set(["overview", "question", "deal", "work", "match"]);
let line = Promise.resolve();
let unsaved = 0;

function count(change, outcome = "All saved") {
  unsaved += change;
  $("#saved").textContent = unsaved ? `Saving ${unsaved}…` : outcome;
}

function warn(cause) {
  const lost = unsaved ? `${plural(unsaved, "change")} NOT SAVED. ` : "";
  Object.assign($("#failure"), { hidden: false, textContent: `${lost}${cause} Trying again…` });
}

async function post(action, fields) {
  const body = JSON.stringify({ page: session.page, marker: session.marker, ...fields });
  for (;;) {
    const slow = setTimeout(warn, unsaved ? 5000 : 60_000, "The server is slow to answer.");
    const response = await fetch(`api/${action}`, { method: "POST", body }).catch(() => null);
    const reply = await response?.json().catch(() => null);
    clearTimeout(slow);
    // A proxy's own errors are not JSON, and 503 is a gradebook that is busy or full.
    if (reply && (response.ok || (reply.error && response.status !== 503))) {
      $("#failure").hidden = true;
      if (response.ok) return reply;
      throw new Refusal(reply.error);
    }
    const restarted = response?.status === 403 && "This link has expired. Open the one that chainrule mark last printed.";
    warn(reply?.error || restarted || "The server does not answer.");
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

/** Requests go one at a time, in order. `fields` is called, and `then` has run, before the next one goes. */
export function call(action, fields = () => ({}), then = (reply) => reply) {
  const result = line.then(() => post(action, fields())).then(then);
  if (!READS.has(action)) {
    count(1);
    result.then(() => count(-1), () => count(-1, "Not saved"));
  }
  line = result.catch(() => {});
  return result;
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
addEventListener("pagehide", () => navigator.sendBeacon("api/release", JSON.stringify({ page: session.page })));
