import { useEffect } from 'react';
import { ExternalStore, useExternalStore } from '../../lib/external-store.ts';
import type { ControlAction } from './actions.ts';
import { type Confirmation, ConfirmationDialog } from './confirmation-dialog.tsx';
import { rememberPlace } from './keep-focus.ts';
import { dismissAllToasts, Toasts } from './toasts.tsx';
import './control-dialogs.css';

// This state lives outside the button that sets it, because the next server event may take that button off the page.
const openConfirmation = new ExternalStore<Confirmation | undefined>(undefined);
let opened = 0;

export const openDialog = (action: ControlAction, button: HTMLElement): void =>
  openConfirmation.set({ id: ++opened, action, refocus: rememberPlace(button) });

/** Renders the confirmation dialog, and the toasts with the results of actions. */
export function ControlDialogs() {
  const confirmation = useExternalStore(openConfirmation);
  useEffect(
    () => () => {
      openConfirmation.set(undefined);
      dismissAllToasts();
    },
    [],
  );
  const onClose = () => {
    // The event arrives after the dialog has closed, by when another may have been opened.
    if (openConfirmation.get() !== confirmation) return;
    openConfirmation.set(undefined);
    confirmation?.refocus();
  };
  return (
    <>
      {confirmation && <ConfirmationDialog key={confirmation.id} confirmation={confirmation} onClose={onClose} />}
      <Toasts />
    </>
  );
}
