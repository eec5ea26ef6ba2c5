// The open demonstration: its ribbon of segments, the cuts between them, and their controls.

class Editor {
  constructor() {
    this.signals = new Signals(() => this.draw());
    byId("confirm").onclick = () => edits.confirm(this.demo);
    byId("reset").onclick = () => edits.reset(this.demo);
    byId("split").onclick = () => this.#split(this.segment);
    byId("remove").onclick = () => this.#remove(this.segment);
    byId("start").onchange = ({ target }) => this.#move(this.segment, target.valueAsNumber);
    byId("skill").onchange = ({ target }) => {
      const name = (target.value || prompt("Name of the new skill") || "").trim();
      if (name) edits.assign(this.demo, this.segment, name);
      else this.draw();
    };
  }

  get #timeline() { return edits.timeline(this.demo); }

  open(demo) {
    this.demo = demo;
    this.segment = 0;
    this.signals.show(demo);
  }

  draw() {
    const { demo } = this;
    const timeline = this.#timeline;
    const { view, whole } = this.signals;
    this.segment = Math.min(this.segment, timeline.skills.length - 1);
    byId("demo-name").textContent = demo.name;
    byId("demo-facts").textContent = [
      `${whole[1].toFixed(1)} s`,
      count(timeline.rows.at(-1), "row"),
      `unusual ${score(demo)}`,
      demo.task,
    ].filter(Boolean).join(" · ");
    byId("confirm").hidden = edits.isPinned(demo);
    byId("reset").hidden = byId("pinned").hidden = !edits.isPinned(demo);
    this.#drawSegments(timeline);
    const inView = (time) => view[0] <= time && time <= view[1];
    const cuts = [...timeline.skills.keys()].filter((cut) => cut && inView(timeline.times[cut]));
    refill(byId("cuts"), cuts.length > MOST_CUTS ? [] : cuts.map((cut) => this.#handle(cut)));
    this.#drawControls(timeline);
  }

  #drawSegments(timeline) {
    const { view } = this.signals;
    refill(byId("ribbon"), segmentBlocks(timeline, view, (skill, segment) => {
      const block = element("button", { className: "block", title: describe(timeline, segment) },
        element("b", {}, lookOf(skill).letter), element("span", {}, edits.names[skill]));
      block.ariaPressed = segment === this.segment;
      block.onclick = ({ detail: clicks, clientX }) =>
        clicks === 2 ? this.#split(segment, this.#rowUnder(clientX)) : this.#select(segment);
      return keyed(block, segment);
    }));
    refill(byId("bands"), segmentBlocks(timeline, view, () => element("span", { className: "block" })));
  }

  #drawControls({ rows, skills }) {
    const { segment } = this;
    const options = [...new Set(edits.names)].map((name) =>
      new Option(`${lookOf(edits.names.indexOf(name)).letter}  ${name}`, name));
    byId("skill").replaceChildren(...options, new Option("New skill…", ""));
    byId("skill").value = edits.names[skills[segment]];
    byId("segment").textContent = `Segment ${segment + 1} of ${skills.length}`;
    byId("start").value = rows[segment];
    byId("start").disabled = byId("remove").disabled = segment === 0;
    byId("split").disabled = rows[segment + 1] - rows[segment] < 2;
    byId("confidence").textContent = edits.isPinned(this.demo)
      ? "" : `confidence ${this.demo.confidence[segment].toFixed(2)}`;
  }

  // Cut i is the start of segment i.
  #handle(cut) {
    const { rows, times } = this.#timeline;
    const handle = element("div", {
      className: "cut", tabIndex: 0, role: "slider", ariaLabel: `Cut ${cut}`,
      ariaValueNow: rows[cut], ariaValueMin: rows[cut - 1] + 1, ariaValueMax: rows[cut + 1] - 1,
      title: "Drag or use the arrow keys to move this cut. Delete removes it.",
    });
    const [from, to] = this.signals.view;
    const place = (time) => { handle.style.left = percent((time - from) / (to - from)); };
    place(times[cut]);
    handle.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) this.#move(cut, rows[cut] + step * (event.shiftKey ? 10 : 1));
      else if (["Delete", "Backspace"].includes(event.key)) this.#remove(cut);
      else return;
      event.preventDefault();
    };
    handle.onpointerdown = (down) => {
      let row = rows[cut];
      const grip = this.#rowUnder(down.clientX) - row;
      handle.setPointerCapture(down.pointerId);
      handle.onpointermove = ({ clientX }) => {
        row = edits.allowedRow(this.demo, cut, this.#rowUnder(clientX) - grip);
        const time = this.signals.timeAt(row);
        place(time);
        this.#drawSegments({ ...this.#timeline, times: times.with(cut, time) });
      };
      handle.onlostpointercapture = () => this.#move(cut, row);
    };
    return keyed(handle, cut);
  }

  #rowUnder(clientX) {
    const { left, width } = byId("ribbon").getBoundingClientRect();
    const [from, to] = this.signals.view;
    return this.signals.rowAt(from + (clientX - left) / width * (to - from));
  }

  #select(segment) {
    this.segment = segment;
    this.draw();
  }

  #move(cut, wanted) {
    const row = edits.allowedRow(this.demo, cut, Math.round(wanted));
    if (Number.isNaN(row) || row === this.#timeline.rows[cut]) return this.#select(cut);
    this.segment = cut;
    edits.moveCut(this.demo, cut, row, this.signals.timeAt(row));
  }

  #split(segment, wanted) {
    const [start, stop] = this.#timeline.rows.slice(segment);
    if (stop - start < 2) return;
    const row = clamp(wanted ?? Math.round((start + stop) / 2), start + 1, stop - 1);
    this.segment = segment + 1;
    edits.split(this.demo, segment, row, this.signals.timeAt(row));
  }

  #remove(cut) {
    this.segment = cut - 1;
    edits.removeCut(this.demo, cut);
  }
}
