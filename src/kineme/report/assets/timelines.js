// The list of timelines, a page at a time, beside a map of all of them.

class Timelines {
  static PAGE = 60;
  static ORDERS = {
    unusual: (a, b) => b.unusual - a.unusual,
    recorded: (a, b) => a.index - b.index,
    duration: (a, b) => b.times.at(-1) - a.times.at(-1),
    segments: (a, b) => b.skills.length - a.skills.length,
    drawn: (a, b) => Boolean(b.signals) - Boolean(a.signals) || a.unusual - b.unusual,
  };

  constructor(demos, editor) {
    this.demos = demos;
    this.editor = editor;
    const durations = demos.map((demo) => demo.times.at(-1)).sort((a, b) => a - b);
    this.longest = durations.at(-1);
    // On a common clock, one very long recording would squash all the others.
    byId("stretch").checked = this.longest > 3 * durations[durations.length >> 1];
    byId("stretch").onchange = () => this.draw();
    byId("order").onchange = byId("search").oninput = () => this.arrange();
    byId("previous").onclick = () => this.turnTo(this.page - 1);
    byId("next").onclick = () => this.turnTo(this.page + 1);
    byId("map").onclick = ({ offsetY, target }) =>
      this.turnTo(Math.floor(offsetY / target.clientHeight * this.found.length / Timelines.PAGE));
  }

  arrange() {
    const wanted = byId("search").value.toLowerCase();
    this.found = this.demos
      .filter((demo) => demo.name.toLowerCase().includes(wanted))
      .sort(Timelines.ORDERS[byId("order").value]);
    this.turnTo(0);
  }

  turnTo(page) {
    this.page = page;
    this.draw();
  }

  draw() {
    const total = this.found.length;
    const first = this.page * Timelines.PAGE;
    const last = Math.min(first + Timelines.PAGE, total);
    byId("rows").classList.toggle("dense", total > 28);
    refill(byId("rows"), this.found.slice(first, last).map((demo) => this.#row(demo)));
    byId("pager").hidden = byId("overview").hidden = total <= Timelines.PAGE;
    byId("range").textContent = `${first + 1} to ${last} of ${total.toLocaleString("en")}`;
    byId("previous").disabled = first === 0;
    byId("next").disabled = last === total;
    Object.assign(byId("window").style, {
      top: percent(first / total),
      height: percent((last - first) / total),
    });
    if (total > Timelines.PAGE) this.#drawMap();
  }

  #span(demo) {
    return byId("stretch").checked ? demo.times.at(-1) : this.longest;
  }

  #row(demo) {
    const timeline = edits.timeline(demo);
    const blocks = segmentBlocks(timeline, [0, this.#span(demo)], (skill, segment) =>
      element("span", { className: "block", title: describe(timeline, segment) },
        element("b", {}, lookOf(skill).letter)));
    const flag = demo.unusual > UNUSUAL ? "▲ " : "";
    const open = () => {
      this.editor.open(demo);
      this.draw();
    };
    const row = element("button", { className: "row", onclick: open },
      element("span", { className: demo.signals ? "name" : "name faint", title: demo.name },
        element("bdi", {}, demo.name, edits.isPinned(demo) ? " ✓" : "")),
      element("span", { className: "track" }, ...blocks),
      element("span", { className: flag ? "score flagged" : "score" }, flag, score(demo)));
    row.ariaPressed = demo === this.editor.demo;
    return keyed(row, demo.index);
  }

  #drawMap() {
    const canvas = byId("map");
    const context = canvas.getContext("2d");
    canvas.height = this.found.length;
    this.found.forEach((demo, y) => {
      const { times, skills } = edits.timeline(demo);
      const scale = canvas.width / this.#span(demo);
      skills.forEach((skill, i) => {
        context.fillStyle = lookOf(skill).colour;
        context.fillRect(times[i] * scale, y, (times[i + 1] - times[i]) * scale, 1);
      });
    });
  }
}
