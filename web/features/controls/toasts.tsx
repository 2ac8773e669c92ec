import { useEffect } from 'react';
import { WithStateIcon } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { ExternalStore, useExternalStore } from '../../lib/external-store.ts';
import type { Outcome } from './actions.ts';
import { keyOf } from './actions.ts';
import { Warnings } from './outcomes.tsx';

/** The result of one action, or the news that the server has yet to answer it. */
export interface Toast {
  readonly id: number;
  readonly state: 'Working' | 'Done' | 'Failed';
  readonly outcomes: readonly Outcome[];
  /** Puts the focus back where the action began. */
  refocus(): void;
}

const toasts = new ExternalStore<readonly Toast[]>([]);

const dismiss = (id: number) => toasts.set(toasts.get().filter((each) => each.id !== id));

/** A failure or a warning does not go away by itself. */
const isRoutine = ({ state, outcomes }: Toast): boolean =>
  state === 'Done' && !outcomes.some(({ warnings }) => warnings?.length);

/** Shows a toast in place of the one with the same id, and of earlier successes, which it may outdate. */
export const showToast = (toast: Toast): void =>
  toasts.set([...toasts.get().filter((each) => each.id !== toast.id && each.state !== 'Done'), toast]);

export const dismissAllToasts = (): void => toasts.set([]);

const toastMs = 10_000;

function ToastCard({ toast }: { toast: Toast }) {
  const { id, state, outcomes, refocus } = toast;
  useEffect(() => {
    const timer = isRoutine(toast) ? setTimeout(() => dismiss(toast.id), toastMs) : undefined;
    return () => clearTimeout(timer);
  }, [toast]);
  const onDismiss = () => {
    dismiss(id);
    refocus();
  };
  return (
    <div className="toast card">
      <WithStateIcon state={state} />
      <div className="stack tight">
        {outcomes.map(({ change, revision, scope, stage, message }) => (
          <p key={keyOf({ change, revision, scope, stage })}>
            {change && `${change}${outcomes.length > 1 ? ` revision ${revision}` : ''}: `}
            <Message text={message} />
          </p>
        ))}
        <Warnings warnings={[...new Set(outcomes.flatMap(({ warnings = [] }) => warnings))]} />
      </div>
      <button type="button" className="plain" onClick={onDismiss}>
        Dismiss
      </button>
    </div>
  );
}

export function Toasts() {
  return (
    <div role="status" className="toasts">
      {useExternalStore(toasts).map((toast) => (
        <ToastCard key={toast.id} toast={toast} />
      ))}
    </div>
  );
}
