// Real VS Code, as code-server in Chromium, with the packed extension installed.

import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

/** Only there to turn a hang into a failure. */
const PATIENCE = 1000 * (process.env.DRYLOAD_PATIENCE ?? 300);

const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "security.workspace.trust.banner": "never",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "window.autoDetectColorScheme": true,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export class Workbench {
  async start(scratch) {
    const vsix = join(scratch, "dryload.vsix");
    execFileSync(process.execPath, [join(import.meta.dirname, "../package.mjs"), vsix], { stdio: "inherit" });
    mkdirSync(join(scratch, "code/User"), { recursive: true });
    writeFileSync(join(scratch, "code/User/settings.json"), JSON.stringify(SETTINGS));
    const folders = ["--user-data-dir", join(scratch, "code"), "--extensions-dir", join(scratch, "extensions")];
    const env = { ...process.env, EXTENSIONS_GALLERY: "{}" };
    execFileSync("code-server", [...folders, "--install-extension", vsix], { env, stdio: "inherit" });

    const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    const options = { env, detached: true, stdio: ["ignore", "pipe", "inherit"] };
    this.server = spawn("code-server", [...folders, ...quiet, "--bind-addr", "127.0.0.1:0", "--auth", "none"], options);
    for await (const line of createInterface(this.server.stdout)) {
      this.address = line.match(/listening on (http:\/\/127\S+)/)?.[1];
      if (this.address) break;
    }
    this.server.stdout.resume();

    this.browser = await chromium.launch({
      executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
      args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
      timeout: PATIENCE,
    });
    this.page = await this.browser.newPage({ viewport: { width: 1280, height: 720 }, colorScheme: "dark" });
    this.page.setDefaultTimeout(PATIENCE);
  }

  async stop() {
    await this.browser?.close();
    if (this.server) process.kill(-this.server.pid);
  }

  async openFolder(folder) {
    await this.page.goto(`${this.address}?folder=${encodeURIComponent(folder)}`);
  }

  /** dryload's item in the status bar, once it says this. */
  status(text) {
    return this.page.locator(".statusbar-item", { hasText: `dryload: ${text}` });
  }

  problems(rule) {
    return this.page.locator(".markers-panel .monaco-list-row", { hasText: rule });
  }

  /** Chooses from the quick-open box: a file, or with `>` a command. */
  async pick(typed, label = typed.replace(">", "")) {
    await this.page.keyboard.press("F1");
    await this.page.locator(".quick-input-box input").fill(typed);
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  }

  /** Puts the cursor at a line and column of a file. */
  async goTo(file, line, column) {
    await this.pick(`${file}:${line}:${column}`, file);
    await this.page.locator(".statusbar-item", { hasText: `Ln ${line}, Col ${column}` }).waitFor();
  }

  /** With DRYLOAD_SCREENSHOTS set to a folder, saves a picture there in a light and in a dark theme. */
  async photograph(name, prepare = async () => {}) {
    const folder = process.env.DRYLOAD_SCREENSHOTS;
    for (const [colorScheme, style] of Object.entries(folder ? { light: "vs", dark: "vs-dark" } : {})) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.locator(`.monaco-workbench.${style}`).waitFor();
      await prepare();
      await this.page.waitForTimeout(1500);
      await this.page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
    }
  }
}
