// The queues that go hand-in by hand-in, and the matches.

import { $, ask, button, call, el, label, points, scoreInput, session, signature } from "./page.js";

export const QUEUES = {
  unreadable: { title: "Unreadable work", about: "Score it by hand, from the file" },
  flags: { title: "Flags", about: "Graded, but worth a look" },
  matches: { title: "Matches", about: "Possible copying, side by side" },
  overrides: { title: "Overrides", about: "Automatic scores that staff changed" },
  students: { title: "Every student", about: "Override any score, with a reason" },
};
const LIKENESS = {
  structure: "same structure", names: "same names", comment: "same comment", mistake: "same rare mistake", writing: "same words",
};

export function entriesOf({ handIns, matches }, queue) {
  if (queue === "matches") {
    const byId = new Map(handIns.map((handIn) => [handIn.id, handIn]));
    return matches.map((match) => ({ ...match, sides: [byId.get(match.one), byId.get(match.other)] }));
  }
  const listed = handIns.filter((handIn) => queue in handIn.queues);
  return listed.map((handIn) => ({ id: handIn.id, waiting: handIn.queues[queue], sides: [handIn] }));
}

const sideOf = (handIn) => (handIn ? label(handIn) : "the reference");
const titleOf = (entry) => entry.sides.flatMap((side, index) => [index && " and ", sideOf(side)]);
const refused = (error) => ask("That was not saved", el("p", {}, error.message));
const form = (kind, submit, ...children) =>
  el(kind, { onsubmit: (event) => (event.preventDefault(), submit()) }, ...children);

function fileView(id, name) {
  const href = `file?${new URLSearchParams({ id, name })}`;
  const details = el("details.file", {}, el("summary", {}, name, el("a", { href, download: "" }, "Download")));
  details.ontoggle = async () => {
    if (details.children.length > 1) return;
    if (/\.pdf$/i.test(name)) return details.append(el("iframe", { src: href, title: name }));
    if (/\.(png|jpe?g)$/i.test(name)) return details.append(el("img", { src: href, alt: name }));
    const shown = details.appendChild(el("pre"));
    const text = await (await (await fetch(href)).blob()).slice(0, 500_000).text();
    shown.textContent = text.includes("\0") ? "This is not text. Download it to open it." : text || "This file is empty.";
  };
  return details;
}

function historyView(history, describe) {
  const lines = history.map((row) =>
    el("li", {}, `${describe(row)} ${signature(row)}`, row.comment && el("span.quiet", {}, ` · ${row.comment}`)));
  return lines.length && el("details", { open: lines.length < 4 }, el("summary", {}, "History"), el("ol", {}, lines));
}

/** A note for staff, and the button that says whether this has been dealt with. */
function verdict(isWaiting, send, again = "Reopen") {
  const note = el("input", { placeholder: "Note for staff (optional)", ariaLabel: "Note for staff", maxLength: 2000 });
  const submit = () => send({ done: isWaiting, note: note.value });
  session.keys.d = isWaiting ? submit : null;
  const done = el("button.primary", {}, el("kbd", {}, "D"), "Dealt with");
  return form("form.row", submit, note, isWaiting ? done : el("button", {}, again));
}

function scoreRow(id, cell) {
  const { state } = cell, score = scoreInput(cell.points, state.score), was = score.value;
  const reason = el("textarea", { value: state.comment, rows: 1, ariaLabel: `Reason for ${cell.name}` }), said = reason.value;
  let isDropped = false;
  score.ariaLabel = `Points for ${cell.name}`;
  score.oninput = () => (reason.required = score.value !== "" && state.auto != null && score.valueAsNumber !== state.auto);
  const drop = button("", "Drop it", () => {
    isDropped = true;
    score.value = reason.value = "";
    drop.form.requestSubmit();
  });
  const body = [cell.message && el("pre", {}, cell.message), el("div.prose", { innerHTML: cell.html })];
  const element = el(state.waiting ? "tr.waiting" : "tr", {},
    el("td", {},
      cell.message || cell.html ? el("details", {}, el("summary", {}, cell.name), body) : cell.name,
      state.score != null && el("p.quiet", {}, `Given ${signature(state)}`),
      state.lapsed != null && el("p.wait", {}, `Earlier work got ${points(state.lapsed)} ${signature(state)}. `, drop)),
    el("td", {}, `${state.auto == null ? "–" : points(state.auto)} / ${points(cell.points)}`),
    el("td", {}, score), el("td", {}, reason));
  function change() {
    if (score.value === was && reason.value === said && !isDropped) return null;
    const isBlank = score.value === "", comment = isBlank && reason.value === said ? "" : reason.value;
    return { hand_in: id, cell: cell.name, version: state.version, score: isBlank ? null : score.valueAsNumber, comment };
  }
  return { state, score, change, element };
}

function scoresView(id, cells, saved) {
  const rows = cells.map((cell) => scoreRow(id, cell)), changes = () => rows.map((row) => row.change()).filter(Boolean);
  const unscored = rows.filter(({ state }) => state.waiting && state.auto == null);
  const zeros = button("", "Fill the blanks with 0", () => unscored.forEach(({ score }) => (score.value ||= 0)));
  const sum = (value) => points(cells.reduce((total, cell) => total + value(cell), 0));
  const total = `${sum(({ state }) => (state.score ?? state.auto ?? 0) + state.extra)} of ${sum((cell) => cell.points)}`;
  const headings = ["Question", "Automatic", "By hand", "Reason, which the student reads"].map((text) => el("th", {}, text));
  const save = (wanted = changes()) => call("save", () => ({ changes: wanted })).then(saved, refused);
  const view = form("form.marks", save,
    el("table.scores", {}, el("tr", {}, headings), rows.map((row) => row.element)),
    el("div.row.actions", {}, el("button.primary", {}, "Save scores"), unscored.length > 1 && zeros,
      el("span.quiet", {}, `${total}${cells.some(({ state }) => state.waiting) ? " so far" : ""}, before any late penalty`)));
  return Object.assign(view, { isEdited: () => changes().length > 0 });
}

function workView(entry, work, changed) {
  const files = work.files.map((name) => fileView(entry.id, name)), isFlagged = "flags" in work.queues;
  if (work.message && files.length) files[0].open = true;
  const scores = scoresView(entry.id, work.cells, changed);
  const send = (fields) => scores.isEdited()
    ? ask("Save the scores first", [])
    : call("flag", () => ({ id: entry.id, version: work.version, ...fields })).then(changed, refused);
  const flags = (work.flags.length ? work.flags : ["A marker flagged this."]).map((text) => el("p", {}, text));
  return [
    work.held && el("p.notice", {}, `${work.held} has this open.`),
    work.message && el("p.notice", {}, work.message),
    isFlagged && el(work.queues.flags ? "div.notice" : "div.notice.settled", {}, flags, verdict(work.queues.flags, send)),
    files.length ? files : el("p.quiet", {}, "The files are no longer where they were graded from."),
    work.notebook && el("details.file", {},
      el("summary", {}, "Every cell that they wrote"), el("div.prose", { innerHTML: work.notebook })),
    scores,
    !isFlagged && !work.message && verdict(false, send, "Flag for staff"),
    historyView(work.history, ({ cell, score }) => (cell ? `${cell}: ${score ?? "cleared"},` : score ? "Flagged" : "Dealt with")),
  ];
}

function matchView(entry, match, changed) {
  const send = (fields) => call("review", () => ({ id: entry.id, ...fields })).then(changed, refused);
  return [
    el(entry.waiting ? "div.notice" : "div.notice.settled", {},
      el("p", {}, "These are more alike than chance explains. That is a reason to ask, and it changes no score."),
      verdict(entry.waiting, send)),
    historyView(match.history, (row) => (row.score ? "Dealt with" : "Reopened")),
    el("div.sides", {}, entry.sides.map((side) => el("h3", {}, sideOf(side)))),
    match.rows.map(({ name, kinds, sides }) => el("details", { open: kinds.length > 0 },
      el("summary", {}, name, kinds.map((kind) => el("span.badge", {}, LIKENESS[kind] ?? kind))),
      el("div.sides", {}, sides.map((innerHTML) => el("div.prose", { innerHTML }))))),
  ];
}

export async function showQueue(overview, queue, id, visit) {
  const entries = entriesOf(overview, queue), detail = el("section.detail");
  const [action, view] = queue === "matches" ? ["match", matchView] : ["work", workView];
  let current;
  if (!entries.length) {
    return $("main").replaceChildren(el("p.empty", {}, "Nothing is in this queue. ", el("a", { href: "#" }, "Back to the overview")));
  }

  /** Returns whether it turned out to be done, or someone else's. */
  async function open(entry) {
    const isEdited = entry !== current && detail.querySelector(".marks")?.isEdited();
    if (isEdited && !(await ask("Your scores are not saved", [], { "": "Stay", leave: "Discard them" }))) return false;
    current?.row.removeAttribute("aria-current");
    current = entry;
    session.keys.d = null;
    detail.replaceChildren();
    const reply = await call(action, () => ({ id: entry.id }));
    if (visit !== session.visit || entry !== current) return false;
    entry.waiting = reply.queues ? reply.queues[queue] : !reply.history.at(-1)?.score;
    detail.replaceChildren(el("div", {}, el("h2", {}, titleOf(entry)), view(entry, reply, () => refresh(entry))));
    Object.assign(entry.row, { className: entry.waiting ? "waiting" : "", ariaCurrent: "true" }).scrollIntoView({ block: "nearest" });
    history.replaceState(null, "", `#${queue}/${entry.id}`);
    session.tick = () => call(action, () => ({ id: entry.id }));
    return !entry.waiting || Boolean(reply.held);
  }

  async function next() {
    const start = entries.indexOf(current) + 1;
    for (const entry of [...entries.slice(start), ...entries.slice(0, start)]) {
      if (entry.waiting && !(await open(entry))) return;
    }
  }

  async function refresh(entry) {
    const waited = entry.waiting;
    await open(entry);
    if (waited && !entry.waiting && queue !== "students") await next();
  }

  for (const entry of entries) {
    entry.row = el(entry.waiting ? "button.waiting" : "button", { onclick: () => open(entry) }, titleOf(entry));
  }
  const find = el("input", { type: "search", placeholder: "Find a name or id", ariaLabel: "Find a name or id" });
  find.oninput = () => {
    for (const { row } of entries) row.hidden = !row.textContent.toLowerCase().includes(find.value.toLowerCase());
  };
  const step = (by) => open(entries.at((entries.indexOf(current) + by) % entries.length));
  const buttons = [button("←", "Previous", () => step(-1)), button("→", "Next", () => step(1)), button("N", "Next to do", next)];
  $("main").replaceChildren(el("div.queue", {},
    el("nav", {}, find, el("div", {}, entries.map((entry) => entry.row))), detail, el("footer", {}, el("div.row", {}, buttons))));
  session.keys = { ArrowLeft: () => step(-1), ArrowRight: () => step(1), n: next };
  const asked = entries.find((entry) => entry.id === id);
  await (asked ? open(asked) : next());
  if (!current) await open(entries[0]);
}
