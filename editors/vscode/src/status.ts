/** The status bar item. It looks like a pass only when every project has passed. */

import * as path from "node:path";

import * as vscode from "vscode";

import type { State, Status } from "./protocol";
import type { Server } from "./server";

interface Look {
  state: State;
  icon: string;
  text: string;
  command: string;
  background?: "error" | "warning";
}

/** The most urgent first: with several projects, the first state that any of them is in is shown. */
const LOOKS: Look[] = [
  { state: "failed", icon: "error", text: "could not check", command: "dryload.showLog", background: "error" },
  {
    state: "notTrusted",
    icon: "shield",
    text: "not trusted",
    command: "workbench.trust.manage",
    background: "warning",
  },
  { state: "reading", icon: "sync~spin", text: "reading the project", command: "dryload.showLog" },
  { state: "building", icon: "sync~spin", text: "building", command: "dryload.showLog" },
  {
    state: "notCompiled",
    icon: "tools",
    text: "not compiled",
    command: "dryload.buildAndCheck",
    background: "warning",
  },
  { state: "checking", icon: "sync~spin", text: "checking", command: "dryload.showLog" },
  { state: "stale", icon: "history", text: "needs a build", command: "dryload.buildAndCheck" },
  { state: "ready", icon: "pass", text: "no problems", command: "workbench.actions.view.problems" },
  { state: "noProject", icon: "circle-slash", text: "no project", command: "dryload.checkAgain" },
];

const STOPPED: Look = {
  state: "failed",
  icon: "error",
  text: "stopped",
  command: "dryload.restart",
  background: "error",
};
const STARTING: Look = { state: "reading", icon: "sync~spin", text: "starting", command: "dryload.showLog" };

export function createStatusItem(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "dryload";
  const update = (): void => {
    const statuses = [...server.statuses.values()];
    const look = server.isStopped ? STOPPED : lookOf(statuses);
    item.text = `$(${look.icon}) dryload: ${look.text}`;
    item.command = look.command;
    item.backgroundColor = look.background && new vscode.ThemeColor(`statusBarItem.${look.background}Background`);
    item.tooltip = statuses
      .map(({ root, message }) => `${path.basename(vscode.Uri.parse(root).fsPath)}: ${message}`)
      .join("\n");
  };
  update();
  item.show();
  return vscode.Disposable.from(item, server.onDidChange(update));
}

function lookOf(statuses: Status[]): Look {
  const look = LOOKS.find(({ state }) => statuses.some((status) => status.state === state)) ?? STARTING;
  const errors = statuses.reduce((sum, status) => sum + status.errors, 0);
  const warnings = statuses.reduce((sum, status) => sum + status.warnings, 0);
  if (look.state !== "ready" || errors + warnings === 0) {
    return look;
  }
  const text = [...counted(errors, "error"), ...counted(warnings, "warning")].join(", ");
  return { ...look, icon: errors > 0 ? "error" : "warning", text };
}

function counted(count: number, noun: string): string[] {
  return count === 0 ? [] : [`${count} ${noun}${count === 1 ? "" : "s"}`];
}
