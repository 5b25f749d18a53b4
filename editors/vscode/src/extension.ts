/** Wires the server to VS Code's commands, views and workspace trust. */

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, ExecuteCommandRequest } from "vscode-languageclient/node";

import { registerExplain, registerGraph } from "./classes";
import { createProgramTree } from "./programs";
import { Server } from "./server";
import { createStatusItem } from "./status";

let active: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const server = (active = new Server(context.extensionUri));
  const execute = (command: string) => () => server.require().sendRequest(ExecuteCommandRequest.type, { command });
  context.subscriptions.push(
    server.log,
    createStatusItem(server),
    createProgramTree(server),
    registerExplain(server),
    registerGraph(server, context.extensionUri),
    vscode.commands.registerCommand("dryload.checkAgain", execute("dryload.check")),
    vscode.commands.registerCommand("dryload.buildAndCheck", execute("dryload.build")),
    vscode.commands.registerCommand("dryload.save", async (uri: string) => {
      await (await vscode.workspace.openTextDocument(vscode.Uri.parse(uri))).save();
    }),
    vscode.commands.registerCommand("dryload.restart", () => server.restart()),
    vscode.commands.registerCommand("dryload.showLog", () => {
      server.log.show();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("dryload.server.path")) {
        await server.restart();
      } else if (change.affectsConfiguration("dryload")) {
        // The server asks for the new values.
        await server.running?.sendNotification(DidChangeConfigurationNotification.type, { settings: null });
      }
    }),
  );
  await server.restart();
}

export async function deactivate(): Promise<void> {
  await active?.stop();
}
