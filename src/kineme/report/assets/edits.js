// The user's corrections, and the labels file that holds them. Nothing here touches the page.
//
// A timeline has n + 1 `rows` and `times` that bound its n segments, and n indices of `skills`.

class Edits {
  #history = [];
  #state;
  #saved;

  constructor(report, onChange) {
    this.report = report;
    this.onChange = onChange;
    // A state is never changed in place, so undoing is going back to the one before.
    this.#state = this.#saved = { names: report.names, pinned: new Map() };
  }

  get names() { return this.#state.names; }
  get pinnedCount() { return this.#state.pinned.size; }
  get renamedCount() { return this.report.names.filter((name, k) => name !== this.names[k]).length; }
  get canUndo() { return this.#history.length > 0; }
  get unsaved() { return this.#state !== this.#saved; }

  isPinned(demo) { return this.#state.pinned.has(demo); }
  timeline(demo) { return this.#state.pinned.get(demo) ?? demo; }
  markSaved() { this.#saved = this.#state; }

  undo() {
    this.#state = this.#history.pop() ?? this.#state;
    this.onChange();
  }

  rename(skill, name) {
    this.#commit({ names: this.names.with(skill, name) });
  }

  confirm(demo) { this.#pin(demo, {}); }

  reset(demo) {
    const pinned = new Map(this.#state.pinned);
    pinned.delete(demo);
    this.#commit({ pinned });
  }

  // The row nearest to `row` that leaves a row on each side of a cut.
  allowedRow(demo, cut, row) {
    const { rows } = this.timeline(demo);
    return clamp(row, rows[cut - 1] + 1, rows[cut + 1] - 1);
  }

  moveCut(demo, cut, row, time) {
    const { rows, times } = this.timeline(demo);
    this.#pin(demo, { rows: rows.with(cut, row), times: times.with(cut, time) });
  }

  split(demo, segment, row, time) {
    const { rows, times, skills } = this.timeline(demo);
    this.#pin(demo, {
      rows: rows.toSpliced(segment + 1, 0, row),
      times: times.toSpliced(segment + 1, 0, time),
      skills: skills.toSpliced(segment, 0, skills[segment]),
    });
  }

  // The joined segment keeps the skill of its longer part.
  removeCut(demo, cut) {
    const { rows, times, skills } = this.timeline(demo);
    const shorter = rows[cut] - rows[cut - 1] < rows[cut + 1] - rows[cut] ? cut - 1 : cut;
    this.#pin(demo, {
      rows: rows.toSpliced(cut, 1),
      times: times.toSpliced(cut, 1),
      skills: skills.toSpliced(shorter, 1),
    });
  }

  // A name that no skill has makes a new skill.
  assign(demo, segment, name) {
    const names = this.names.includes(name) ? this.names : [...this.names, name];
    const skills = this.timeline(demo).skills.with(segment, names.indexOf(name));
    this.#pin(demo, { skills }, names);
  }

  csv() {
    const lines = this.#labels().map(([demo, start, stop, skill]) =>
      [csvText(demo), start, stop, csvText(this.names[skill])].join(","));
    return ["demo,start,stop,skill", ...lines, ""].join("\n");
  }

  // Rows of [demo, start, stop, skill]: the pinned demonstrations, the earlier examples of the
  // others, and one typical segment for each skill that would otherwise be lost.
  #labels() {
    const pinned = [...this.#state.pinned];
    const replaced = new Set(pinned.map(([demo]) => demo.name));
    const labels = [
      ...pinned.flatMap(([demo, { rows, skills }]) =>
        skills.map((skill, i) => [demo.name, rows[i], rows[i + 1], skill])),
      ...this.report.examples.filter(([name]) => !replaced.has(name)),
    ];
    // A skill that the user edited out of the pinned demonstrations is not brought back.
    const settled = new Set([
      ...labels.map((label) => label[3]),
      ...pinned.flatMap(([demo]) => demo.skills).filter((k) => this.names[k] === this.report.names[k]),
    ]);
    const anchors = this.report.anchors.flatMap((candidates, skill) =>
      settled.has(skill) ? [] : candidates.filter(([name]) => !replaced.has(name)).slice(0, 1));
    return [...labels, ...anchors];
  }

  #pin(demo, changes, names = this.names) {
    const pinned = new Map(this.#state.pinned).set(demo, { ...this.timeline(demo), ...changes });
    this.#commit({ pinned, names });
  }

  #commit(changes) {
    this.#history.push(this.#state);
    this.#state = { ...this.#state, ...changes };
    this.onChange();
  }
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

// Like segments.csv: an apostrophe keeps a spreadsheet from running a name as a formula.
function csvText(text) {
  const safe = /^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}
