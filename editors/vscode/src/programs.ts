/** The tree of programs, their loaders, and each loader's entries in search order. */

import * as vscode from "vscode";

import { openCommand } from "./open";
import { type Entry, type Loader, type Program, programsRequest } from "./protocol";
import type { Server } from "./server";

interface Row {
  label: string;
  description?: string;
  tooltip?: string;
  iconPath: vscode.ThemeIcon;
  command?: vscode.Command;
  collapsibleState?: vscode.TreeItemCollapsibleState;
  children?: Row[];
}

export function createProgramTree(server: Server): vscode.Disposable {
  const changed = new vscode.EventEmitter<undefined>();
  let programs: Program[] = [];
  const refresh = async (): Promise<void> => {
    // A request fails when the server stops meanwhile, and then there are no programs to show.
    const latest = (await server.running?.sendRequest(programsRequest).catch(() => undefined)) ?? [];
    if (JSON.stringify(latest) !== JSON.stringify(programs)) {
      programs = latest;
      changed.fire(undefined);
      await vscode.commands.executeCommand("setContext", "dryload.hasPrograms", programs.length > 0);
    }
  };
  const tree = vscode.window.registerTreeDataProvider<Row>("dryload.programs", {
    onDidChangeTreeData: changed.event,
    getTreeItem: (row) => Object.assign(new vscode.TreeItem(row.label), row),
    getChildren: (row) => (row ? row.children : programs.map((program) => programRow(program, programs.length === 1))),
  });
  return vscode.Disposable.from(changed, tree, server.onDidChange(refresh));
}

function programRow(program: Program, expanded: boolean): Row {
  const jdk = { label: "JDK", description: program.jdk, iconPath: new vscode.ThemeIcon("coffee") };
  const children: Row[] = [jdk, ...program.loaders.map(loaderRow)];
  if (program.compileOnly.length > 0) {
    const entries = program.compileOnly.map(entryRow);
    children.push({ ...group("compile only", "circle-slash", entries, true), description: "absent at run time" });
  }
  return group(program.name, "package", children, expanded);
}

function loaderRow(loader: Loader): Row {
  const description = `loader, searched ${loader.childFirst ? "before" : "after"} ${loader.parent}`;
  return { ...group(loader.name, "layers", loader.entries.map(entryRow), true), description };
}

function entryRow(entry: Entry): Row {
  return {
    label: entry.name,
    description: entry.own ? "own code" : (entry.scope ?? ""),
    tooltip: [entry.coordinates, entry.path].filter(Boolean).join("\n"),
    iconPath: new vscode.ThemeIcon(entry.own ? "code" : "library"),
    command: entry.declared ? openCommand(entry.declared) : undefined,
  };
}

function group(label: string, icon: string, children: Row[], expanded: boolean): Row {
  const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  return { label, children, iconPath: new vscode.ThemeIcon(icon), collapsibleState: expanded ? Expanded : Collapsed };
}
