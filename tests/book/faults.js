// What is wrong with the page that is open, as a list of sentences.
async () => {
  await window.MathJax?.startup?.promise;
  for (const folded of document.querySelectorAll("article details")) folded.open = true;
  await document.fonts.ready;
  const faults = [];
  const each = (selector, fault, isWrong = () => true) => {
    for (const element of document.querySelectorAll(selector)) {
      const detail = element.textContent.trim() || element.outerHTML;
      if (isWrong(element)) faults.push(`${fault}: ${detail.slice(0, 120)}`);
    }
  };

  each(".math", "formula not typeset", (e) => !e.querySelector("mjx-container"));
  each('mjx-merror, mjx-mtext[style*="red"]', "error in a formula");

  await Promise.allSettled([...document.images].map((image) => image.decode()));
  each("img", "broken image", (e) => !e.naturalWidth);
  // Sphinx falls back on the file's name.
  each("article img", "no alternative text", (e) => !e.alt || /\.(png|svg|jpe?g)$/.test(e.alt));

  each(".pasted-text", "number missing", (e) => /^(|nan|inf|None)%?$/.test(e.textContent.trim()));
  each(".output.stderr, .output.traceback, .problematic, .system-message", "warning shown");
  each(".output.text_plain", "repr shown", (e) => /^[[(]*<|at 0x/.test(e.textContent.trim()));

  const prose = document.querySelector("article").cloneNode(true);
  for (const e of prose.querySelectorAll("pre, code, script, .math")) e.remove();
  for (const [raw] of prose.textContent.matchAll(/(\{[a-z]+:[a-z]+\}|[$`]|\\[a-z(]).{0,40}/g)) {
    faults.push(`raw markup: ${raw}`);
  }
  return faults;
}
