import { createLogUpdate } from 'log-update';
import stringWidth from 'string-width';

const FRAME_MS = 125;

export interface Screen {
  /** Ends the redrawing, and either wipes the last frame or leaves it. */
  close(last: 'wipe' | 'keep'): void;
}

/** Redraws what `frame` gives in place, cut to the terminal's height: lines that scroll off cannot be erased. */
export function openScreen(stream: NodeJS.WriteStream, frame: (tick: number) => string[]): Screen {
  const draw = createLogUpdate(stream);
  let tick = 0;
  const redraw = (): void => draw(fitToScreen(frame(tick++), stream).join('\n'));
  const timer = setInterval(redraw, FRAME_MS);
  return {
    close(last) {
      clearInterval(timer);
      if (last === 'wipe') draw.clear();
      else redraw();
      draw.done();
    },
  };
}

export function fitToScreen(lines: string[], { rows, columns }: { rows: number; columns: number }): string[] {
  let room = (rows || 24) - 2;
  const firstCut = lines.findIndex((line) => {
    room -= Math.max(1, Math.ceil(stringWidth(line) / (columns || 80)));
    return room < 0;
  });
  return firstCut < 0 ? lines : [...lines.slice(0, firstCut), `and ${lines.length - firstCut} more lines`];
}
