// `tests/editors/run vscode` sets the scene.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";

import { build } from "esbuild";

import { Workbench } from "./workbench.mjs";

const scratch = process.env.SCRATCH;
const code = new Workbench();

before(() => code.start(scratch));
// It shows where a test that failed had got to.
afterEach(({ name }) => code.photograph(`end of ${name.split(/[,:]/)[0]}`));
after(() => code.stop());

test("the example's findings, hover, graph, explanation and loaders, in a folder that is not trusted", async () => {
  const { page } = code;
  await code.openFolder(join(scratch, "shop"));
  await code.status("2 errors, 1 warning").click();
  await code.pick(">View: Toggle Maximized Panel");
  for (const rule of ["missing-class", "init-throws", "init-cycle"]) {
    await code.problems(rule).waitFor();
  }
  await code.photograph("problems");
  await code.pick(">View: Toggle Maximized Panel");
  await code.pick(">View: Toggle Panel Visibility");

  await page.getByRole("button", { name: "Class Loaders Section" }).click();
  await page.getByRole("treeitem", { name: "money.jar" }).waitFor();

  const hover = async (text) => {
    await code.pick(">Show or Focus Hover");
    await page.locator(".monaco-hover:visible", { hasText: text }).waitFor();
  };
  await code.goTo("Receipt.java", 16, 29);
  await page.locator(".monaco-editor .squiggly-error").waitFor({ state: "attached" });
  await hover("NoClassDefFoundError");
  await code.photograph("squiggle", () => hover("NoClassDefFoundError"));

  await code.goTo("Pricing.java", 6, 58);
  await hover("500");
  await code.photograph("hover", () => hover("500"));

  await code.goTo("Pricing.java", 5, 14);
  await code.pick(">dryload: Show Initialization Graph");
  const graph = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await graph.locator(".node.cycle", { hasText: "Pricing" }).waitFor();
  await graph.locator(".node.cycle", { hasText: "Shipping" }).click();
  await page.locator(".tab.active", { hasText: "Shipping.java" }).waitFor();
  await code.photograph("graph");

  await code.pick(">dryload: Explain Class");
  await page.locator(".tab.active", { hasText: "com.example.shop.Shipping.txt" }).waitFor();
  await code.photograph("explain");
});

test("a Maven build: trust, a quick fix, and a rebuild with a new bug", async () => {
  const { page } = code;
  await code.openFolder(join(scratch, "reactor"));
  await code.status("not trusted").click();
  await page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust(,|$)/ })
    .click();
  await code.status("1 error").waitFor();

  await code.goTo("Main.java", 10, 29);
  await code.pick(">Quick Fix...");
  await page.locator(".action-widget .monaco-list-row", { hasText: "from provided to compile" }).waitFor();
  await code.photograph("fix");
  await page.keyboard.press("Enter");
  await code.status("no problems").waitFor();
  assert.match(readFileSync(join(scratch, "reactor/app/pom.xml"), "utf8"), /<scope>compile<\/scope> <!-- The bug/);

  const main = join(scratch, "reactor/app/src/main/java/app/Main.java");
  writeFileSync(main, readFileSync(main, "utf8").replace("guests = 4", "guests = 0"));
  execFileSync(join(scratch, "reactor/compile.sh"));
  await code.status("1 error").click();
  await code.problems("init-throws").waitFor();

  await code.pick(">dryload: Restart Server");
  await code.pick(">dryload: Check Again");
  await code.status("1 error").waitFor();
});

test("markup in a class file's names stays text in the graph", async () => {
  const outfile = join(scratch, "picture.mjs");
  await build({ entryPoints: [join(import.meta.dirname, "../src/picture.ts")], bundle: true, format: "esm", outfile });
  const { drawGraph } = await import(outfile);
  const name = `</text><img src=x>"'&`;
  const nodes = [name, "__proto__"].map((each) => ({ class: each, own: true, throws: name, inCycle: true }));
  const edges = [{ from: name, to: "__proto__", label: name, inCycle: true }];
  const page = await code.browser.newPage();
  await page.setContent(drawGraph({ class: name, nodes, edges }));
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(await page.locator(".name").allTextContents(), [name, "__proto__"]);
});
