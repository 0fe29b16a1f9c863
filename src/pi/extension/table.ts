// A long list to choose from, with a search line: the settings, or the models.

import { DynamicBorder, type ExtensionUIContext, getSettingsListTheme } from "@earendil-works/pi-coding-agent";
import { Container, SettingsList, Text } from "@earendil-works/pi-tui";

export interface Table {
  type: "table";
  question: string;
  /** A name and a value. */
  rows: [string, string][];
  default: number;
}

const VISIBLE_ROWS = 12;

/** The chosen row's number. Only pi's terminal interface can draw it. */
export function chooseRow(ui: ExtensionUIContext, table: Table, signal: AbortSignal): Promise<number | undefined> {
  return ui.custom<number | undefined>((_tui, theme, _keys, done) => {
    const dismiss = (): void => done(undefined);
    const items = table.rows.map(([label, value], row) => ({
      id: String(row),
      label,
      currentValue: value,
      values: [value],
    }));
    const list = new SettingsList(items, VISIBLE_ROWS, getSettingsListTheme(), (id) => done(Number(id)), dismiss, {
      enableSearch: true,
    });
    list.selectItem(String(table.default));
    const border = new DynamicBorder((line) => theme.fg("border", line));
    const frame = new Container();
    for (const part of [border, new Text(theme.fg("accent", table.question), 1, 0), list, border]) frame.addChild(part);
    signal.addEventListener("abort", dismiss);
    return {
      render: (width) => frame.render(width),
      invalidate: () => frame.invalidate(),
      handleInput: (key) => list.handleInput(key),
      dispose: () => signal.removeEventListener("abort", dismiss),
    };
  });
}
