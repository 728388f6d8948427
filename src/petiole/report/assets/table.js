// A sortable table that stays quick however many rows it has.

const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Text in natural order, so that plant2 comes before plant10; numbers, even as text, by their value. */
function compare(a, b) {
  const difference = a - b;
  return Number.isNaN(difference) ? COLLATOR.compare(a, b) : difference;
}

/**
 * A column has a `title`, perhaps a `unit` and a `hint`, and `key(row)` to sort by, which is null for an
 * empty cell. Its `cell(row)` is the key by default. A column of `text` is left-aligned and sorts upwards first.
 * A row with an `error` has only its first cell, across the whole table.
 */
class Table {
  constructor(parent, pageSize, onChoose) {
    Object.assign(this, { pageSize, onChoose, rows: [], columns: [], elements: new Map() });
    this.head = html("tr");
    this.body = html("tbody");
    this.earlier = html("button", { class: "earlier", onclick: () => this.showFrom(this.first - pageSize) });
    this.more = html("button", { class: "more", onclick: () => this.extend() });
    this.scroller = html(
      "div",
      { class: "scroller" },
      this.earlier,
      html("table", {}, html("thead", {}, this.head), this.body),
      this.more,
    );
    parent.append(this.scroller);
  }

  setColumns(columns) {
    this.columns = columns;
    this.elements.clear();
    this.head.replaceChildren(
      ...columns.map((column) => {
        const descending = () => (this.order?.column === column ? !this.order.descending : !column.text);
        const button = html(
          "button",
          { onclick: () => this.sort(column, descending()) },
          html("span", {}, column.title),
          html("small", {}, column.unit),
        );
        return html("th", { scope: "col", class: column.text ? "text" : null, title: column.hint }, button);
      }),
    );
  }

  sort(column, descending) {
    this.order = { column, descending };
    this.show(this.rows);
  }

  show(rows) {
    this.rows = this.sorted = rows;
    if (this.order) {
      const { column, descending } = this.order;
      const keyed = rows.map((row) => [column.key(row), row]);
      keyed.sort(([a], [b]) => (a == null) - (b == null) || (descending ? compare(b, a) : compare(a, b)));
      this.sorted = keyed.map(([, row]) => row);
    }
    this.columns.forEach((column, index) => {
      const header = this.head.children[index];
      if (column === this.order?.column)
        header.setAttribute("aria-sort", this.order.descending ? "descending" : "ascending");
      else header.removeAttribute("aria-sort");
    });
    this.showFrom(0);
  }

  /** Show one page of the rows. However far down it starts, only that page is built. */
  showFrom(first) {
    this.first = Math.max(first, 0);
    this.earlier.hidden = !this.first;
    this.earlier.textContent = `Show earlier (${this.first.toLocaleString("en")} above)`;
    this.body.replaceChildren();
    this.scroller.scrollTop = 0;
    this.extend();
  }

  extend() {
    const start = this.first + this.body.childElementCount;
    this.body.append(...this.sorted.slice(start, start + this.pageSize).map((row) => this.element(row)));
    const left = this.sorted.length - this.first - this.body.childElementCount;
    this.more.hidden = !left;
    this.more.textContent = `Show more (${left.toLocaleString("en")} left)`;
  }

  element(row) {
    if (!this.elements.has(row)) {
      const colspan = row.error ? this.columns.length : null;
      const cells = (row.error ? this.columns.slice(0, 1) : this.columns).map((column) =>
        html("td", { class: column.text ? "text" : null, colspan }, (column.cell ?? column.key)(row)),
      );
      const listeners = { onclick: () => this.onChoose(row), onkeydown: (event) => this.press(event, row) };
      this.elements.set(row, html("tr", { tabindex: 0, ...listeners }, cells));
    }
    return this.elements.get(row);
  }

  press(event, row) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    const next = this.sorted[this.sorted.indexOf(row) + step];
    if (!next) return;
    event.preventDefault();
    this.onChoose(next);
    this.element(next).focus({ preventScroll: true });
  }

  /** Mark one row, or none, and scroll to it within the table, never the page. */
  mark(row) {
    this.marked?.removeAttribute("aria-current");
    this.marked = row && this.element(row);
    this.marked?.setAttribute("aria-current", true);
    const index = this.sorted.indexOf(row);
    const beyond = index - this.first - this.body.childElementCount;
    if (beyond >= 0 && beyond < this.pageSize) this.extend();
    else if (index >= 0 && !this.marked.isConnected) this.showFrom(index - (index % this.pageSize));
    if (!this.marked?.isConnected) return;
    const offsetTop = this.marked.offsetTop + this.earlier.offsetHeight;
    const { offsetHeight } = this.marked;
    const lowest = offsetTop + offsetHeight - this.scroller.clientHeight;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, lowest, offsetTop - this.head.offsetHeight);
  }
}
