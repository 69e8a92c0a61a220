// One question's answers, and which of them are this marker's. A pile is the answers that read the same.

import { call, session } from "./page.js";

const OFFERED = 24; // Piles named in a deal, of which the server picks a few that are free.
const ASK_AGAIN_MS = 8000;

/** With the mark that is still on its way to the server. */
export const stateOf = (pile) => pile.hoped ?? pile.answers[0].state;
export const isFree = (pile) => stateOf(pile).waiting && !(pile.heldUntil > Date.now());
const idsOf = (piles) => piles.map((pile) => pile.id);

export class Deck {
  /** The pile on screen. */
  current = null;
  hand = [];
  marked = 0;
  onChange = () => {};

  constructor(name, question) {
    Object.assign(this, question, { name });
    this.piles = question.piles.map((answers, index) => ({ answers, index, id: answers[0].id, pending: 0, done: 0 }));
    this.byId = new Map(this.piles.flatMap((pile) => pile.answers.map((answer) => [answer.id, { pile, answer }])));
    for (const pile of this.piles) this.recount(pile);
  }

  recount(pile) {
    const done = stateOf(pile).waiting ? 0 : pile.answers.length;
    this.marked += done - pile.done;
    pile.done = done;
    this.onChange(pile);
  }

  /** The piles after `pile` that may be dealt, going round. */
  *freeAfter(pile) {
    for (let step = 1; step <= this.piles.length; step++) {
      const other = this.piles[((pile?.index ?? -1) + step) % this.piles.length];
      if (other !== pile && isFree(other)) yield other;
    }
  }

  /** Fetches and holds `first`, or the pile on screen, and the next few. */
  deal(first) {
    let offered;
    const fields = () => {
      offered = [first ?? this.current].filter(Boolean);
      for (const pile of offered.length ? this.freeAfter(offered[0]) : []) if (offered.push(pile) === OFFERED) break;
      for (const pile of this.hand) pile.isDealt &&= offered.includes(pile);
      // The marker goes on while this is under way, so hold what they may see next, and what has a mark still to be sent.
      const keep = this.piles.filter((pile) => pile.isDealt || pile.pending);
      return { question: this.name, ids: idsOf(offered), keep: idsOf(keep), since: this.serial };
    };
    return call("deal", fields, ({ serial, rubric, states, html, held }) => {
      Object.assign(this, { serial, rubric });
      for (const [id, state] of Object.entries(states)) {
        const { pile, answer } = this.byId.get(id) ?? {};
        // A mark is sent with the version that its marker saw, so what is on screen must not change beneath them.
        if (!pile || pile.pending || pile === this.current) continue;
        answer.state = state;
        this.recount(pile);
      }
      for (const pile of this.hand) pile.isDealt = false;
      for (const pile of (this.hand = offered)) {
        if (pile !== this.current) pile.html = html[pile.id];
        pile.heldBy = held[pile.id];
        pile.heldUntil = pile.heldBy ? Date.now() + ASK_AGAIN_MS : 0;
        pile.isDealt = pile.id in html && !pile.heldBy;
      }
    });
  }

  /** Shows the mark at once, and resolves to the new versions once it is stored. */
  send(pile, mark, versions) {
    const score = mark.item ? this.rubric.find((item) => item.id === mark.item)?.points : mark.score;
    const signed = { marker: session.marker, via: "page", time: new Date().toISOString() };
    const waiting = score == null && stateOf(pile).auto == null;
    pile.hoped = { ...stateOf(pile), ...mark, ...signed, score, waiting, lapsed: null };
    pile.pending++;
    this.recount(pile);
    const changes = () => pile.answers.map(({ id, state }, index) =>
      ({ ...mark, hand_in: id, cell: this.name, version: versions?.[index] ?? state.version }));
    return call("save", () => ({ changes: changes() }), ({ states }) => {
      pile.answers.forEach((answer, index) => (answer.state = states[index]));
      if (!--pile.pending) pile.hoped = null;
      return states.map((state) => state.version);
    });
  }

  /** A comment without the rubric's part of it. */
  ownWords({ comment }) {
    const item = this.rubric.find(({ text }) => `${comment}\n\n`.startsWith(`${text}\n\n`));
    return comment.slice(item?.text.length ?? 0).trim();
  }
}
