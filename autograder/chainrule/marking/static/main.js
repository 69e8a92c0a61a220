// The overview, the keyboard, and which screen the address asks for.

import { $, ask, call, el, isBlocked, plural, points, Refusal, session } from "./page.js";
import { QuestionScreen } from "./question.js";
import { entriesOf, QUEUES, showQueue } from "./queues.js";

function tile(href, title, about, waiting, total) {
  const status = waiting ? el("b.wait", {}, `${waiting} to do`) : el("b.good", {}, "Done");
  const progress = [
    el("progress", { max: total || 1, value: total - waiting }),
    el("p.spread", {}, status, `${total - waiting} of ${total}`),
  ];
  return el("a.tile", { href }, el("h3", {}, title), el("p.quiet", {}, about), total ? progress : el("p", {}, "None"));
}

function showOverview(overview) {
  const questions = overview.questions.map(({ name, waiting, total, ...question }) =>
    tile(`#question/${encodeURIComponent(name)}`, name, `Out of ${points(question.points)}`, waiting, total));
  const queues = Object.entries(QUEUES).map(([name, { title, about }]) => {
    const entries = entriesOf(overview, name);
    return tile(`#${name}`, title, about, entries.filter((entry) => entry.waiting).length, entries.length);
  });
  const outdated = Object.entries(overview.outdated);
  $("main").replaceChildren(el("div.overview", {},
    outdated.length && el("details.notice", {},
      el("summary", {}, `${plural(outdated.length, "hand-in")} cannot be marked until you run chainrule grade again`),
      outdated.map(([student, reason]) => el("p", {}, `${student}: ${reason}`))),
    el("h2", {}, "Questions"),
    questions.length ? el("div.tiles", {}, questions) : el("p.quiet", {}, "This assignment has no written questions."),
    el("h2", {}, "Everything else that needs a person"),
    el("div.tiles", {}, queues)));
}

async function route() {
  const [screen, name] = location.hash.slice(1).split("/").map(decodeURIComponent);
  // A screen that has been left must not draw, or act on keys.
  const visit = (session.visit = {});
  Object.assign(session, { keys: {}, tick: null });
  $("main").replaceChildren(el("p.empty", {}, "Loading…"));
  const overview = screen === "question" && session.overview ? session.overview : await call("overview");
  if (visit !== session.visit) return;
  session.overview = overview;
  $("#home").textContent = overview.assignment;
  $("#place").textContent = screen === "question" ? name : (QUEUES[screen]?.title ?? "");
  document.title = `Marking ${overview.assignment}`;
  if (screen === "question") await new QuestionScreen(name, visit).start();
  else if (screen in QUEUES) await showQueue(overview, screen, name, visit);
  else showOverview(overview);
}

async function askName() {
  const input = el("input", { value: session.marker, required: true, maxLength: 100, ariaLabel: "Your name" });
  const body = [el("p.quiet", {}, "Other markers see this name. Students do not."), input];
  do {
    if (await ask("Who is marking?", body, { ok: "Start" })) session.marker = localStorage.marker = input.value.trim();
  } while (!session.marker);
  $("#marker").textContent = session.marker;
}

addEventListener("keydown", (event) => {
  if (isBlocked() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, input:not([type=checkbox])")) return event.key === "Escape" && event.target.blur();
  // On some keyboards the digits need Shift.
  const key = /^Digit(\d)/.exec(event.code)?.[1] ?? event.key;
  const action = session.keys[key] ?? session.keys[key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not mark answers that nobody has read.
  if (!event.repeat || key.startsWith("Arrow")) action();
});
addEventListener("unhandledrejection", async ({ reason }) => {
  await ask(reason instanceof Refusal ? "That was not done" : "The page failed", el("p", {}, reason.message));
  if (location.hash) location.hash = "";
});
addEventListener("hashchange", route);
const tick = () => !document.hidden && !isBlocked() && session.tick?.();
setInterval(tick, 10_000);
document.addEventListener("visibilitychange", tick);
$("#names").checked = false;
$("#marker").onclick = askName;
$("#marker").textContent = session.marker || "Your name";
if (!session.marker) await askName();
route();
