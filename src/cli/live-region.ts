import { createLogUpdate } from 'log-update';
import sliceAnsi from 'slice-ansi';
import type { Io } from './invocation.ts';

/**
 * A region at the foot of standard error that is redrawn in place. Without a terminal, only `write` prints anything.
 */
export class LiveRegion {
  readonly isShown: boolean;
  readonly #io: Io;
  readonly #update: ReturnType<typeof createLogUpdate>;
  #timer: NodeJS.Timeout | undefined;

  constructor(io: Io) {
    this.#io = io;
    this.isShown = io.stderr.isTTY === true && io.env.TERM !== 'dumb' && !io.env.CI;
    // Hiding the cursor would install signal handlers that end the process before it has cleaned up.
    this.#update = createLogUpdate(io.stderr, { showCursor: true });
  }

  /** The number of lines that fit in the region. */
  get height(): number {
    return (this.#io.stderr.rows || 24) - 2;
  }

  /** Draws the result of `render` several times a second, until `stop` is called. */
  show(render: () => string): void {
    if (!this.isShown) return;
    clearTimeout(this.#timer);
    const started = performance.now();
    const width = (this.#io.stderr.columns || 80) - 1;
    const lines = render().trimEnd().split('\n').slice(0, this.height);
    this.#update(lines.map((line) => sliceAnsi(line, 0, width)).join('\n'));
    // However large the fleet, drawing takes at most a tenth of the time.
    this.#timer = setTimeout(() => this.show(render), Math.max(200, 10 * (performance.now() - started)));
  }

  /** Writes above the region. */
  write(text: string): void {
    if (this.isShown) this.#update.clear();
    this.#io.stderr.write(text);
  }

  stop(): void {
    clearTimeout(this.#timer);
    if (this.isShown) this.#update.clear();
  }
}
