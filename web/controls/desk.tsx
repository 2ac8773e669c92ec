import { useMutation } from '@tanstack/react-query';
import { type SubmitEvent, useEffect, useId, useRef } from 'react';
import { readAgain } from '../api/live.ts';
import { Cell, useCell } from '../cell.ts';
import { Message } from '../parts/message.tsx';
import { Marked, State } from '../parts/state.tsx';
import type { Answers, Command, Confirmation } from './commands.ts';
import './desk.css';

type Asked = Command & { readonly confirmation: Confirmation };

// These outlive the button that set them, which the next event may take off the page.
export const asking = new Cell<Asked | undefined>(undefined);
export const outcome = new Cell<{ state: 'Done' | 'Failed'; message: string } | undefined>(undefined);

export async function perform(command: Command, answers: Answers): Promise<void> {
  try {
    outcome.set({ state: 'Done', message: await command.send(answers) });
  } finally {
    void readAgain();
  }
}

function answersIn(form: FormData): Answers {
  const text = (name: string) => form.get(name)?.toString().trim() || undefined;
  return { reason: text('reason'), for: text('for'), ignoreExclusions: form.has('ignoreExclusions') || undefined };
}

function Dialog({ command }: { command: Asked }) {
  const { question, consequence, isDestructive, needsReason, alsoAsks } = command.confirmation;
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  const { mutate, isPending, error } = useMutation({
    mutationFn: (answers: Answers) => perform(command, answers),
    onSuccess: close,
  });
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    mutate(answersIn(new FormData(event.currentTarget)));
  };
  return (
    <dialog ref={dialog} aria-labelledby={id} aria-describedby={`${id}-why`} onClose={() => asking.set(undefined)}>
      <form onSubmit={submit}>
        <h2 id={id}>{question}</h2>
        <p id={`${id}-why`} className="muted">
          {consequence}
        </p>
        <label className="field">
          Reason, for the audit log{needsReason ? '' : ' (optional)'}
          <input name="reason" required={needsReason} maxLength={500} autoComplete="off" />
        </label>
        {alsoAsks === 'for' && (
          <label className="field">
            For how long (optional)
            <input name="for" placeholder="Such as 4h or 2d" autoComplete="off" />
          </label>
        )}
        {alsoAsks === 'ignoreExclusions' && (
          <label className="row">
            <input name="ignoreExclusions" type="checkbox" /> Ignore exclusions too
          </label>
        )}
        {error && (
          <p role="alert">
            <State state="Failed" /> <Message text={error.message} />
          </p>
        )}
        <footer className="row">
          <button type="button" onClick={close}>
            Not now
          </button>
          <button type="submit" className={isDestructive ? 'danger' : 'primary'} disabled={isPending}>
            {command.label}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

const shownMs = 10_000;

/** Where commands are confirmed and answered. A failure stays until it is dismissed. */
export function Desk() {
  const [command, last] = [useCell(asking), useCell(outcome)];
  useEffect(() => {
    const timer = last?.state === 'Done' ? setTimeout(() => outcome.set(undefined), shownMs) : undefined;
    return () => clearTimeout(timer);
  }, [last]);
  useEffect(() => () => asking.set(undefined), []);
  return (
    <>
      {command && <Dialog command={command} />}
      <div role="status">
        {last && (
          <div className="outcome card">
            <Marked state={last.state} />
            <p>
              <Message text={last.message} />
            </p>
            <button type="button" className="plain" onClick={() => outcome.set(undefined)}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </>
  );
}
