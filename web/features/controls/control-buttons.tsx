import { useMutation } from '@tanstack/react-query';
import { useIsOperator } from '../../api/queries.ts';
import type { ApiControl } from '../../api/types.ts';
import { actionFor, type ControlAction } from './actions.ts';
import { actionToConfirm, lastResult, sendAction } from './control-dialogs.tsx';

/** Renders the button for an action, or nothing if the user is not an operator. */
export function ControlButton({ action }: { action: ControlAction }) {
  const { label, subject, isPrimary, confirmation } = action;
  const { mutate, isPending } = useMutation({
    mutationFn: () => sendAction(action, {}),
    onError: ({ message }) => lastResult.set({ state: 'Failed', message }),
  });
  if (!useIsOperator()) return null;
  return (
    <button
      type="button"
      className={isPrimary ? 'primary' : undefined}
      aria-label={`${label} ${subject}`.trim()}
      aria-haspopup={confirmation && 'dialog'}
      aria-busy={isPending}
      onClick={() => (confirmation ? actionToConfirm.set({ ...action, confirmation }) : isPending || mutate())}
    >
      {label}
    </button>
  );
}

/** Renders a button for each control. Set `noPrimary` when nothing is waiting for these controls. */
export const ControlButtons = ({ controls, noPrimary }: { controls: readonly ApiControl[]; noPrimary?: boolean }) =>
  controls.map((available) => (
    <ControlButton
      key={Object.values(available).join()}
      action={{ ...actionFor(available), ...(noPrimary && { isPrimary: false }) }}
    />
  ));
