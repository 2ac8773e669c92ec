import { useMutation } from '@tanstack/react-query';
import { type MouseEvent, type SubmitEvent, useEffect, useId, useRef, useState } from 'react';
import { ApiFailure } from '../../../src/server/api/client.ts';
import { isClientError } from '../../api/client.ts';
import { refetchLiveQueries } from '../../api/live-updates.ts';
import { StateLabel } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { type ConfirmationInput, type ControlAction, keyOf, type Outcome } from './actions.ts';
import { OutcomePreview } from './outcomes.tsx';
import { showToast, type Toast } from './toasts.tsx';

/** One opening of the dialog. */
export interface Confirmation extends Pick<Toast, 'id' | 'refocus'> {
  readonly action: ControlAction;
}

function inputOf(form: FormData, { hasChoices }: ControlAction): ConfirmationInput {
  const text = (name: string) => form.get(name)?.toString().trim() || undefined;
  const flag = (name: string) => form.has(name) || undefined;
  const chosen = hasChoices ? form.getAll('chosen').map(String) : undefined;
  return {
    reason: text('reason'),
    for: text('for'),
    ignoreExclusions: flag('ignoreExclusions'),
    now: flag('now'),
    chosen,
  };
}

const briefOf = (error: Error): string => (error instanceof ApiFailure && error.failure?.brief) || error.message;

/** Only a refusal proves that nothing was stored. */
const describeFailure = (error: Error): string =>
  isClientError(error)
    ? briefOf(error)
    : `${briefOf(error)}. The request may have been stored all the same; the audit log shows whether it was.`;

/** Asks the server what the action would do. Live updates do not ask again, so the text holds still. */
function usePreview(action: ControlAction, option: ConfirmationInput) {
  const [outcomes, setOutcomes] = useState<Outcome[]>();
  const { mutate, error } = useMutation({
    mutationFn: (input: ConfirmationInput) => action.send({ ...input, dryRun: true }),
  });
  useEffect(() => mutate(option, { onSuccess: setOutcomes }), [mutate, option]);
  return { outcomes, error };
}

/** Sends the action at most once at a time. Its result is shown even if the dialog has been closed meanwhile. */
function useSending({ id, action, refocus }: Confirmation, dialog: { current: HTMLDialogElement | null }) {
  const isSent = useRef(false);
  const [state, setState] = useState<{ isWaiting?: boolean; failure?: string }>({});
  async function send(input: ConfirmationInput): Promise<void> {
    if (isSent.current) return;
    isSent.current = true;
    setState({ isWaiting: true });
    try {
      const outcomes = await action.send(input);
      showToast({ id, refocus, outcomes, state: outcomes.some(({ isFailure }) => isFailure) ? 'Failed' : 'Done' });
      dialog.current?.close();
    } catch (error) {
      const failure = describeFailure(error as Error);
      isSent.current = false;
      setState({ failure });
      const message = `${`${action.label} ${action.subject}`.trim()}: ${failure}`;
      if (!dialog.current?.open) showToast({ id, refocus, state: 'Failed', outcomes: [{ message }] });
    } finally {
      void refetchLiveQueries();
    }
  }
  return { ...state, send };
}

const checkboxLabels = {
  ignoreExclusions: 'Ignore exclusions too',
  now: 'Restore it now, without waiting for a maintenance window or an exclusion',
};

/** A duration that is still being typed is left out of the preview, which would refuse it. */
const wholeDuration = /^(\d+[a-z])+$/;

function ExtraField({
  name,
  onOption,
}: {
  name: ControlAction['extraField'];
  onOption(option: ConfirmationInput): void;
}) {
  if (!name) return null;
  return name === 'for' ? (
    <label className="field">
      For how long (optional)
      <input
        name="for"
        placeholder="Such as 4h or 2d"
        autoComplete="off"
        onChange={({ target }) => onOption({ for: wholeDuration.exec(target.value.trim())?.[0] })}
      />
    </label>
  ) : (
    <label className="choice">
      <input name={name} type="checkbox" onChange={({ target }) => onOption({ [name]: target.checked })} />
      {checkboxLabels[name]}
    </label>
  );
}

/** The second click of a double-click must neither confirm a dialog that the first one opened, nor send again. */
const ignoreSecondClick = (event: MouseEvent) => event.detail > 1 && event.preventDefault();

export function ConfirmationDialog({ confirmation, onClose }: { confirmation: Confirmation; onClose(): void }) {
  const { action, refocus } = confirmation;
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const reason = useRef<HTMLInputElement>(null);
  const [option, setOption] = useState<ConfirmationInput>({});
  const preview = usePreview(action, option);
  const { isWaiting, failure, send } = useSending(confirmation, dialog);
  const [mistake, setMistake] = useState<string>();
  useEffect(() => {
    dialog.current?.showModal();
    reason.current?.focus();
  }, []);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const input = inputOf(new FormData(event.currentTarget), action);
    const isEmpty = input.chosen?.length === 0;
    setMistake(isEmpty ? 'No revision is ticked.' : undefined);
    if (!isEmpty) void send(input);
  };
  const close = () => {
    const outcomes = [
      { message: `${`${action.label} ${action.subject}`.trim()}: Sent. The server has yet to answer.` },
    ];
    if (isWaiting) showToast({ id: confirmation.id, refocus, state: 'Working', outcomes });
    dialog.current?.close();
  };
  const needsReason = action.needsReason || option.now;
  const problem = isWaiting ? undefined : (mistake ?? failure ?? (preview.error && briefOf(preview.error)));
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      aria-describedby={`${id}-preview`}
      closedby={isWaiting ? 'none' : 'closerequest'}
      onCancel={(event) => isWaiting && event.preventDefault()}
      onClose={onClose}
    >
      <form onSubmit={submit}>
        <h2 id={id}>{action.question}</h2>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a long preview. */}
        <section id={`${id}-preview`} className="preview" aria-label="What will happen" aria-live="polite" tabIndex={0}>
          {preview.outcomes?.map((outcome) => (
            <OutcomePreview key={keyOf(outcome)} outcome={outcome} isChoice={action.hasChoices} />
          )) ??
            (!preview.error && <p className="loading muted">Asking the server what this would do…</p>)}
        </section>
        <label className="field">
          Reason, for the audit log{needsReason ? '' : ' (optional)'}
          <input
            ref={reason}
            name="reason"
            required={needsReason}
            readOnly={isWaiting}
            maxLength={500}
            autoComplete="off"
          />
        </label>
        <ExtraField name={action.extraField} onOption={setOption} />
        {problem && (
          <p role="alert">
            <StateLabel state="Failed" /> <Message text={problem} />
          </p>
        )}
        {isWaiting && (
          <p role="alert">
            <StateLabel state="Working">Sent</StateLabel> The server has yet to answer. Closing this dialog does not
            take the request back, and its result is still shown.
          </p>
        )}
        <footer className="row">
          <button type="button" onClick={close}>
            {isWaiting ? 'Close' : 'Not now'}
          </button>
          <button
            type="submit"
            className={action.isDestructive ? 'danger' : 'primary'}
            aria-disabled={isWaiting}
            onClick={ignoreSecondClick}
          >
            {action.hasChoices ? 'Approve' : action.label}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
