import { useMutation } from '@tanstack/react-query';
import { type SubmitEvent, useEffect, useId, useRef } from 'react';
import { refetchLiveQueries } from '../../api/live-updates.ts';
import { StateLabel, WithStateIcon } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { ExternalStore, useExternalStore } from '../../lib/external-store.ts';
import type { Confirmation, ConfirmationInput, ControlAction } from './actions.ts';
import './control-dialogs.css';

type ActionToConfirm = ControlAction & { readonly confirmation: Confirmation };

// This state lives outside the button that sets it, because the next server event may take that button off the page.
export const actionToConfirm = new ExternalStore<ActionToConfirm | undefined>(undefined);
export const lastResult = new ExternalStore<{ state: 'Done' | 'Failed'; message: string } | undefined>(undefined);

export async function sendAction(action: ControlAction, input: ConfirmationInput): Promise<void> {
  try {
    lastResult.set({ state: 'Done', message: await action.send(input) });
  } finally {
    void refetchLiveQueries();
  }
}

function inputOf(form: FormData): ConfirmationInput {
  const text = (name: string) => form.get(name)?.toString().trim() || undefined;
  return { reason: text('reason'), for: text('for'), ignoreExclusions: form.has('ignoreExclusions') || undefined };
}

function ConfirmationDialog({ action }: { action: ActionToConfirm }) {
  const { question, consequence, isDestructive, needsReason, extraField } = action.confirmation;
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  const { mutate, isPending, error } = useMutation({
    mutationFn: (input: ConfirmationInput) => sendAction(action, input),
    onSuccess: close,
  });
  useEffect(() => dialog.current?.showModal(), []);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    mutate(inputOf(new FormData(event.currentTarget)));
  };
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      aria-describedby={`${id}-why`}
      onClose={() => actionToConfirm.set(undefined)}
    >
      <form onSubmit={submit}>
        <h2 id={id}>{question}</h2>
        <p id={`${id}-why`} className="muted">
          {consequence}
        </p>
        <label className="field">
          Reason, for the audit log{needsReason ? '' : ' (optional)'}
          <input name="reason" required={needsReason} maxLength={500} autoComplete="off" />
        </label>
        {extraField === 'for' && (
          <label className="field">
            For how long (optional)
            <input name="for" placeholder="Such as 4h or 2d" autoComplete="off" />
          </label>
        )}
        {extraField === 'ignoreExclusions' && (
          <label className="row">
            <input name="ignoreExclusions" type="checkbox" /> Ignore exclusions too
          </label>
        )}
        {error && (
          <p role="alert">
            <StateLabel state="Failed" /> <Message text={error.message} />
          </p>
        )}
        <footer className="row">
          <button type="button" onClick={close}>
            Not now
          </button>
          <button type="submit" className={isDestructive ? 'danger' : 'primary'} disabled={isPending}>
            {action.label}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

const toastMs = 10_000;

/** Renders the confirmation dialog, and a toast with the last result. A failure stays until the user dismisses it. */
export function ControlDialogs() {
  const [action, result] = [useExternalStore(actionToConfirm), useExternalStore(lastResult)];
  useEffect(() => {
    const timer = result?.state === 'Done' ? setTimeout(() => lastResult.set(undefined), toastMs) : undefined;
    return () => clearTimeout(timer);
  }, [result]);
  useEffect(() => () => actionToConfirm.set(undefined), []);
  return (
    <>
      {action && <ConfirmationDialog action={action} />}
      <div role="status">
        {result && (
          <div className="toast card">
            <WithStateIcon state={result.state} />
            <p>
              <Message text={result.message} />
            </p>
            <button type="button" className="plain" onClick={() => lastResult.set(undefined)}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </>
  );
}
