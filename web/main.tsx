import './base.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { provider } from './api/client.ts';
import { callbackPath, finishSignIn, problemOf } from './api/oidc.ts';
import { reads } from './api/reads.ts';
import { setSession, startSession } from './api/session.ts';
import { App } from './shell/app.tsx';
import { applyTheme } from './shell/theme.tsx';

applyTheme();
if (location.pathname === callbackPath) {
  await finishSignIn(provider()).then(
    (credential) => setSession({ credential }),
    (error) => setSession({ problem: problemOf(error) }),
  );
}
startSession();
createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={reads}>
    <App />
  </QueryClientProvider>,
);
