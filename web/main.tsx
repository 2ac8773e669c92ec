// The shared styles come first, so that a component's own styles override them.
import './styles/index.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { fetchOidcProvider } from './api/client.ts';
import { callbackPath, describeSignInError, finishSignIn } from './api/oidc.ts';
import { queryClient } from './api/queries.ts';
import { setSession, startSession } from './api/session.ts';
import { App } from './app/app.tsx';
import { applyTheme } from './app/theme.tsx';

applyTheme();
if (location.pathname === callbackPath) {
  await finishSignIn(fetchOidcProvider()).then(
    (credential) => setSession({ credential }),
    (error) => setSession({ problem: describeSignInError(error) }),
  );
}
startSession();
createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);
