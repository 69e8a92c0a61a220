// The screen for one question across the class.

import { Deck, isFree, stateOf } from "./deck.js";
import { $, ask, button, call, el, isBlocked, label, plural, points, Refusal, scoreInput, session, signature } from "./page.js";

const KEYS = [..."1234567890"];
const MOST_SEGMENTS = 250;

export class QuestionScreen {
  context = el("section.context");
  answer = el("section.answer");
  items = el("div.items");
  comment = el("textarea", { placeholder: "Comment for the student (C)", ariaLabel: "Comment", maxLength: 9000 });
  earlier = el("div.earlier");
  score = scoreInput();
  strip = el("div.strip");
  tally = el("span.tally");
  undos = [];
  /** Counts moves, so that a slow one gives way to a later one. */
  turn = 0;

  constructor(name, visit) {
    Object.assign(this, { name, visit });
  }

  get isOpen() {
    return this.visit === session.visit;
  }

  async start() {
    await this.load();
    if (!this.isOpen) return;
    const commands = [
      ["ArrowLeft", "←", "Previous", () => this.step(-1)],
      ["ArrowRight", "→", "Next", () => this.step(1)],
      ["n", "N", "Next unmarked", () => this.next()],
      ["z", "Z", "Undo", () => this.undo()],
      ["x", "X", "Clear the mark", () => this.give({})],
      ["t", "T", "As typed", () => this.answer.classList.toggle("as-typed")],
    ];
    session.keys = Object.fromEntries([
      ...KEYS.map((key, index) => [key, () => this.drawn[index] && this.give({ item: this.drawn[index].id })]),
      ...commands.map(([key, , , action]) => [key, action]),
      ["a", () => this.edit()],
      ["c", () => this.comment.focus()],
      ["s", () => this.score.select()],
    ]);
    this.comment.onkeydown = (event) => this.endComment(event);
    const onsubmit = (event) => {
      event.preventDefault();
      if (this.score.value) this.give({ score: this.score.valueAsNumber });
    };
    const rubric = el("section.rubric", {},
      el("div.spread", {}, el("h2", {}, "Rubric"), button("A", "Add an item", () => this.edit())),
      this.items, this.comment, this.earlier,
      el("form.row", { onsubmit }, el("label.row", {}, el("kbd", {}, "S"), "Another score", this.score), el("button", {}, "Give")));
    const footer = el("footer", {},
      el("div.spread", {}, this.strip, this.tally), el("div.row", {}, commands.map(([, ...command]) => button(...command))));
    $("main").replaceChildren(el("div.question", {}, this.context, this.answer, rubric, footer));
    await this.next();
  }

  async load() {
    const deck = (this.deck = new Deck(this.name, await call("question", () => ({ question: this.name }))));
    const size = Math.ceil(deck.piles.length / MOST_SEGMENTS);
    this.strip.replaceChildren();
    for (let start = 0; start < deck.piles.length; start += size) {
      const piles = deck.piles.slice(start, start + size);
      const element = this.strip.appendChild(el("i", { onclick: () => this.go(piles.find(isFree) ?? piles[0]) }));
      for (const pile of piles) pile.segment = { element, piles };
    }
    deck.onChange = (pile) => deck === this.deck && this.drawProgress(pile);
    deck.piles.forEach(deck.onChange);
    Object.assign(this, { place: null, undos: [] });
    Object.assign(this.score, { max: deck.points, placeholder: `0 to ${points(deck.points)}` });
    this.context.replaceChildren(
      el("h2", {}, "Question"), el("div.prose", { innerHTML: deck.prompt }),
      el("h2", {}, "Model answer"), el("div.prose.model", { innerHTML: deck.model || "None was written." }));
  }

  async reload(id) {
    if (!this.isOpen) return;
    this.leave();
    await this.load();
    await (this.deck.byId.has(id) ? this.go(this.deck.byId.get(id).pile) : this.next());
  }

  /** Takes the answer off the screen, so that no key can mark it. Returns whether no later move has begun. */
  leave() {
    const turn = ++this.turn;
    this.show(null);
    return () => turn === this.turn && this.isOpen;
  }

  async go(pile) {
    const isLatest = this.leave();
    this.place = pile;
    await this.deck.deal(pile);
    if (isLatest()) this.show(pile);
  }

  step(by) {
    const { piles } = this.deck;
    if (piles.length) this.go(piles.at(((this.place?.index ?? Math.min(-by, 0)) + by) % piles.length));
  }

  async next() {
    const { deck, place } = this;
    for (const isLatest = this.leave(); isLatest(); ) {
      const [pile = place && isFree(place) && place] = deck.freeAfter(place);
      if (!pile) return this.finish();
      if (pile.isDealt) {
        this.show(pile);
        return this.topUp();
      }
      await deck.deal(pile);
    }
  }

  topUp() {
    this.dealing ??= this.deck.deal().then(() => this.drawRubric()).finally(() => (this.dealing = null));
  }

  finish() {
    const { deck } = this, left = deck.byId.size - deck.marked;
    const others = new Set(deck.piles.filter((pile) => !pile.done).map((pile) => pile.heldBy));
    this.answer.replaceChildren(el("div.empty", {},
      el("h2", {}, left ? "Nothing is left for you here" : "Every answer is marked"),
      left && el("p", {}, `The last ${left} went to ${[...others].join(" and ")}.`),
      el("p", {}, el("a", { href: "#" }, "Back to the overview"), ", or look through the marks with ← and →.")));
    session.tick = left ? () => this.next() : null;
    deck.deal();
  }

  show(pile) {
    if (!this.isOpen) return;
    const state = pile && stateOf(pile);
    this.deck.current = pile;
    this.place = pile ?? this.place;
    this.strip.querySelector("[aria-current]")?.removeAttribute("aria-current");
    // Dealing again keeps the holds from running out.
    session.tick = pile && (() => this.deck.deal().then(() => pile === this.deck.current && pile.heldBy && this.drawAnswer(pile)));
    this.comment.value = state ? this.deck.ownWords(state) : "";
    this.score.value = state && !state.item ? (state.score ?? "") : "";
    this.answer.dataset.id = pile?.id ?? "";
    this.answer.replaceChildren();
    if (pile) this.drawAnswer(pile);
    this.drawRubric();
  }

  drawAnswer(pile) {
    const state = stateOf(pile), { answers, heldBy, html } = pile, outOf = `of ${points(this.deck.points)}`;
    let status = state.auto == null ? el("span.wait", {}, "Not marked") : el("span.quiet", {}, `No answer, so 0 ${outOf}`);
    if (state.score != null) status = el("span.good", {}, el("b", {}, `${points(state.score)} ${outOf} `), signature(state));
    const title = el("h2", {},
      el("a", { href: `#students/${pile.id}`, title: "See all their work" }, label(answers[0])),
      answers.length > 1 && el("span.badge", {}, `and ${answers.length - 1} identical`));
    pile.segment.element.ariaCurrent = "true";
    this.answer.replaceChildren(el("div", {},
      el("div.spread", {}, title, status),
      heldBy && state.waiting && el("p.notice", {}, `${heldBy} is marking this one.`),
      state.lapsed != null && el("p.notice", {}, `An earlier answer got ${points(state.lapsed)} ${signature(state)}.`),
      el("div.prose.paper", { innerHTML: html || "<em>Nothing was written here.</em>" })));
  }

  drawRubric() {
    const { current, rubric } = this.deck, chosen = current && stateOf(current).score != null && stateOf(current).item;
    // Drawing it afresh would swallow a click that is under way.
    if (JSON.stringify(rubric) !== JSON.stringify(this.drawn)) {
      this.drawn = rubric;
      this.items.replaceChildren(...rubric.map((item, index) => el("div.item", {},
        el("button.choice", { onclick: () => this.give({ item: item.id }) },
          el("kbd", {}, KEYS[index] ?? "·"), el("b", {}, points(item.points)), el("span", {}, item.text)),
        el("button.edit", { ariaLabel: `Change item ${index + 1}`, title: "Change this item", onclick: () => this.edit(item) }, "✎"))));
    }
    rubric.forEach((item, index) => (this.items.children[index].firstChild.ariaPressed = String(item.id === chosen)));
  }

  drawProgress(pile) {
    const { element, piles } = pile.segment, scores = piles.map(stateOf).map((state) => state.score ?? state.auto);
    const colour = Math.min(...scores) >= this.deck.points ? "full" : Math.max(...scores) ? "part" : "zero";
    element.className = piles.every((other) => other.done) ? colour : "";
    this.tally.textContent = `${this.deck.marked} of ${this.deck.byId.size} marked`;
  }

  async send(pile, mark, versions) {
    try {
      return await this.deck.send(pile, mark, versions);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const words = mark.comment && el("blockquote", {}, mark.comment);
      await ask("Your mark was not saved", [el("p", {}, label(pile.answers[0]), `: ${error.message}`), words], { ok: "Show it" });
      await this.reload(pile.id);
    }
  }

  give({ item = null, score = null }) {
    const { current: pile, piles } = this.deck;
    if (!pile || isBlocked()) return;
    const state = stateOf(pile), isMark = item != null || score != null, comment = isMark ? this.comment.value.trim() : "";
    const before = state.score != null && state.item
      ? { item: state.item, score: null, comment: this.deck.ownWords(state) }
      : { item: null, score: state.score, comment: state.comment };
    this.undos.push({ pile, before, sent: this.send(pile, { item, score, comment }) });
    if (comment) this.remember(comment);
    document.activeElement.blur();
    if (!isMark) this.show(pile);
    else if (state.waiting || pile === piles.at(-1)) this.next();
    else this.step(1);
  }

  async undo() {
    if (!this.undos.length) return;
    const { pile, before, sent } = this.undos.pop(), isLatest = this.leave();
    // With the versions that the mark left, so that a later mark of someone else's is not undone too.
    const versions = await sent;
    if (versions && (await this.send(pile, before, versions)) && isLatest()) await this.go(pile);
  }

  endComment(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    this.comment.blur();
    // On an answer that is marked already, there is no key left to press.
    const state = this.deck.current && stateOf(this.deck.current);
    if (state?.score != null) this.give(state);
  }

  remember(text) {
    const others = [...this.earlier.children].filter((chip) => chip.title !== text).slice(0, 5);
    this.earlier.replaceChildren(el("button", { title: text, onclick: () => (this.comment.value = text) }, text), ...others);
  }

  async edit(old) {
    const { deck } = this, worth = Object.assign(scoreInput(deck.points, old?.points), { required: true });
    const text = el("textarea", { value: old?.text ?? "", required: true, rows: 4, maxLength: 9000 });
    const got = deck.piles.filter((pile) => old && stateOf(pile).item === old.id).flatMap((pile) => pile.answers).length;
    const choice = await ask(old ? "Change this item" : "Add an item", [
      el("label", {}, `Points, out of ${points(deck.points)}`, worth), el("label", {}, "What the student reads", text),
      old && el("p.quiet", {}, `This changes everyone who got it: ${plural(got, "answer")} so far.`),
    ], { save: "Save", "": "Cancel", ...(old && !got && { remove: "Remove" }) });
    if (!choice) return;
    const draft = this.comment.value, id = deck.current?.id;
    const changed = choice === "save" ? { points: worth.valueAsNumber, text: text.value } : null;
    await call("item", () => ({ question: this.name, old, new: changed }))
      .catch((error) => ask("The rubric was not changed", el("p", {}, error.message)));
    if (!old) return deck.deal().then(() => this.drawRubric());
    await this.reload(id);
    if (this.deck.current?.id === id) this.comment.value = draft;
  }
}
