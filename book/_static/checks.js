// A link to a check opens its line, and also the solution that holds it, if one does.
function openLinkedCheck() {
  const check = document.querySelector(".check:target");
  if (!check) return;
  check.open = true;
  check.closest(".admonition.toggle-hidden")?.querySelector(".admonition-title").click();
  check.scrollIntoView();
}
addEventListener("load", openLinkedCheck);
addEventListener("hashchange", openLinkedCheck);
