// A searchable table's rows come as lines of tab-separated cells, and only ever enter the page as text.
for (const box of document.querySelectorAll(".search")) {
  const table = box.nextElementSibling, body = table.tBodies[0], shown = body.rows.length;
  const classes = [...table.tHead.rows[0].cells].map(cell => cell.className);
  const words = classes.filter(name => !name).length;
  const rows = JSON.parse(box.dataset.rows).map(line => line.split("\t"));
  const keys = rows.map(cells => cells.slice(0, words).join(" ").toLowerCase());
  const input = box.querySelector("input");
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase().split(/\s+/);
    const found = rows.filter((_, row) => wanted.every(word => keys[row].includes(word)));
    body.replaceChildren();
    for (const cells of found.slice(0, shown)) {
      const line = body.insertRow();
      cells.forEach((text, place) => Object.assign(line.insertCell(), {textContent: text, className: classes[place]}));
    }
    box.querySelector("output").textContent = `${found.length} of ${rows.length} rows match`;
  });
  box.hidden = false;
}
