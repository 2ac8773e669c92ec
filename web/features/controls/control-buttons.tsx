import { useQuery } from '@tanstack/react-query';
import { apiQuery, useIsOperator } from '../../api/queries.ts';
import type { ApiControl } from '../../api/types.ts';
import { actionFor, approveSeveral, type ControlAction, restoreNow } from './actions.ts';
import { openDialog } from './control-dialogs.tsx';

/** Renders the button for an action, or nothing if the user is not an operator. */
export function ControlButton({ action }: { action: ControlAction }) {
  const { label, subject, shownSubject, isPrimary } = action;
  if (!useIsOperator()) return null;
  return (
    <button
      type="button"
      className={isPrimary ? 'control primary' : 'control'}
      aria-label={`${label} ${subject}`.trim()}
      aria-haspopup="dialog"
      onClick={({ currentTarget }) => openDialog(action, currentTarget)}
    >
      {label} {shownSubject}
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

/** Renders its button only while more than one revision awaits approval. */
export function ApproveSeveralButton() {
  const { data } = useQuery({ ...apiQuery('GET /approvals', {}), enabled: useIsOperator() });
  return data && data.items.length > 1 && <ControlButton action={approveSeveral(data.items)} />;
}

/** Renders its button only while the addon is enabled again, and waits to be installed. */
export function RestoreNowButton({ cluster, addon }: { cluster: string; addon: string }) {
  const { data } = useQuery({ ...apiQuery('GET /offers', { query: { cluster } }), enabled: useIsOperator() });
  return data?.restorable?.includes(`addon/${addon}`) && <ControlButton action={restoreNow(cluster, addon)} />;
}
