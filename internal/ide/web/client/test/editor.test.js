// Drives the page in Chromium. TestInChromium, in the Go package, serves a copy of
// the example project and runs this file. The steps build on each other.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const { EDITOR_URL = "", GUARDED_URL = "", PROJECT = "", CHROMIUM, SCREENSHOTS } = process.env;

const browser = await chromium.launch({
  executablePath: CHROMIUM,
  // Chromium's own services get no name resolved, so nothing leaves the machine.
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
after(() => browser.close());

const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(30_000);
/** @type {string[]} */
const troubles = [];
page.on("pageerror", (error) => troubles.push(error.message));
page.on("console", (message) => /Content Security Policy/.test(message.text()) && troubles.push(message.text()));
page.on("request", (request) => {
  if (![EDITOR_URL, GUARDED_URL, "data:"].some((own) => request.url().startsWith(own))) troubles.push(request.url());
});

/** @param {string} path */
const read = (path) => readFileSync(join(PROJECT, path), "utf8");
/** @param {string} path @param {string} text */
const write = (path, text) => writeFileSync(join(PROJECT, path), text);
/** @param {string} name */
const shoot = async (name) => SCREENSHOTS && page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
/** @param {string} name */
const press = (name) => page.getByRole("button", { name, exact: true }).last().click();
/** @param {string} selector @param {string | RegExp} hasText */
const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

let failed = false;

/**
 * A step that fails says what the page showed, and ends the run.
 * @param {string} name @param {() => unknown} run
 */
function step(name, run) {
  test(name, async (t) => {
    if (failed) return t.skip();
    try {
      await run();
    } catch (error) {
      failed = true;
      t.diagnostic(`${await page.locator("body").innerText()}\n${troubles.join("\n")}`);
      throw error;
    }
  });
}

/** @param {string} name */
async function open(name) {
  await page.locator("#tree button", { hasText: name }).click();
  await see("#tabs [aria-selected=true]", name);
}

/**
 * Clicks the last place where a word stands in the editor.
 * @param {string} word @param {"left" | "right"} button
 */
async function clickWord(word, button = "left") {
  const line = page.locator(".cm-line", { hasText: word }).last();
  await line.hover();
  const { x, y } = await line.evaluate((element, word) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !walker.currentNode.textContent?.includes(word));
    const range = document.createRange();
    range.setStart(walker.currentNode, (walker.currentNode.textContent ?? "").indexOf(word) + 1);
    range.collapse(true);
    const box = range.getBoundingClientRect();
    return { x: box.x, y: box.y + box.height / 2 };
  }, word);
  await page.mouse.click(x, y, { button });
}

/** @param {string} word @param {string} name */
async function startRename(word, name) {
  await clickWord(word);
  await page.keyboard.press("F2");
  await page.getByLabel("New name").fill(name);
}

step("opens a file, finds references and follows one", async () => {
  await page.goto(EDITOR_URL);
  await see("#problems", "The project compiles.");
  await shoot("welcome");
  await open("fact_orders.sql");
  await clickWord("amount", "right");
  await page.getByRole("menuitem", { name: "Find column references" }).click();
  await see("#references .summary", "stg_orders.amount");
  assert.deepEqual(await page.locator("#references h3").allTextContents(), [
    "models/staging/stg_orders.sql",
    "models/marts/customer_value.sql",
    "models/marts/daily_sales.sql",
    "models/marts/fact_orders.sql",
  ]);
  await shoot("references");
  await page.locator("#references .row", { hasText: "AS sales" }).click();
  await see("#tabs [aria-selected=true]", "daily_sales.sql");
  assert.equal(await page.evaluate(() => String(getSelection())), "amount");
});

step("draws a column's lineage", async () => {
  await page.keyboard.press("Shift+F2");
  await see("#lineage .chosen", "fact_orders");
  const drawn = await page.locator("#lineage .column").allTextContents();
  assert.deepEqual(drawn.toSorted(), ["amount", "amount", "is_regular", "sales", "spent", "total"]);
  await shoot("lineage");
  await page.locator("#lineage .node", { hasText: "fact_orders" }).click();
  await see("#tabs [aria-selected=true]", "fact_orders.sql");
});

step("renames with F2, after a preview", async () => {
  await startRename("amount", "status");
  await see(".preview", "name_collision");
  assert.ok(await page.getByRole("button", { name: "Rename", exact: true }).isDisabled());
  await page.getByLabel("New name").fill("revenue");
  await see(".preview .added", "revenue (migrate_from amount)");
  await shoot("rename");
  assert.doesNotMatch(read("models/marts/fact_orders.sql"), /revenue/);
  await page.keyboard.press("Enter");
  await see("#status", "Renamed amount to revenue in 4 files");
  await see(".cm-content", "revenue (migrate_from amount)");
  assert.match(read("models/marts/daily_sales.sql"), /sum\(revenue\)/);
});

step("shows blockers first, and does nothing unless they are confirmed", async () => {
  const starred = "SELECT * EXCLUDE (revenue) FROM fact_orders\n";
  write("models/marts/starred.sql", starred);
  await startRename("revenue", "net");
  await press("Rename");
  await see("dialog .blockers", /select_star.*models\/marts\/starred\.sql:1/);
  await shoot("blockers");
  await press("Cancel");
  assert.match(read("models/marts/daily_sales.sql"), /sum\(revenue\)/);
  await press("Rename");
  await press("Rename the rest");
  await see("#status", "Renamed revenue to net");
  assert.match(read("models/marts/daily_sales.sql"), /sum\(net\)/);
  assert.equal(read("models/marts/starred.sql"), starred);
  await open("starred.sql");
  await see(".cm-lintRange-warning", "revenue");
});

step("shows errors while typing, and saves with the file's line ends", async () => {
  write("models/marts/starred.sql", "-- 𝄞\r\nSELECT '𝄞' AS clef, net\r\nFROM fact_orders\r\n");
  await page.reload();
  await clickWord("fact_orders");
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("JOIN ref('stg_order') USING (order_id)");
  await see(".cm-lintRange-error", "ref('stg_order')");
  await page.getByRole("tab", { name: "Problems" }).click();
  await see("#problems", "Did you mean stg_orders?");
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("problems");
  await page.keyboard.press("Control+s");
  await see("#status", "Saved models/marts/starred.sql");
  assert.equal(
    read("models/marts/starred.sql"),
    "-- 𝄞\r\nSELECT '𝄞' AS clef, net\r\nFROM fact_orders\r\nJOIN ref('stg_order') USING (order_id)",
  );
});

step("asks before it saves over someone else's edit", async () => {
  const theirs = "SELECT 1 AS theirs\n";
  await clickWord("clef");
  await page.keyboard.insertText("x");
  write("models/marts/starred.sql", theirs);
  await press("Save");
  await press("Take the file on disk");
  await see(".cm-content", "theirs");
  assert.equal(read("models/marts/starred.sql"), theirs);
});

step("shows HTML in a column's or a file's name as text", async () => {
  const markup = "<img src=x onerror=alert(1)>";
  write(`models/${markup}.sql`, `SELECT 1 AS "<b>bold</b>"\n`);
  write("models/reader.sql", `SELECT *, "<b>bold</b>" AS other FROM ref('${markup}')\n`);
  await page.reload();
  await open(markup);
  await clickWord("bold");
  await page.keyboard.press("Shift+F12");
  await see("#references .summary", `${markup}.<b>bold</b>`);
  await page.keyboard.press("Shift+F2");
  await see("#lineage .chosen", "<b>bold</b>");
  await startRename("bold", "<i>new</i>");
  await see(".preview .added", `"<i>new</i>"`);
  await press("Rename");
  await see("dialog .blockers", "a star reads <b>bold</b>");
  assert.equal(await page.locator("b, i, img[src=x]").count(), 0);
});

step("asks for a token, and lets the read token only look", async () => {
  await page.goto(GUARDED_URL);
  await page.getByLabel("MOULT_WRITE_TOKEN").fill("wrong");
  await press("Continue");
  await see("dialog", "That token was not accepted");
  await page.getByLabel("MOULT_WRITE_TOKEN").fill("looking");
  await press("Continue");
  await open("daily_sales.sql");
  await see("#place", "read-only");
});

step("met no error, and asked no other server", () => assert.deepEqual(troubles, []));
