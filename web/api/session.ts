import { Cell } from '../cell.ts';

export interface Credential {
  readonly token: string;
  /** From an OIDC provider, for a new token when this one has expired. */
  readonly refreshToken?: string;
}

export interface Session {
  readonly credential?: Credential;
  /** Why there is none, unless the user signed out. */
  readonly problem?: string;
}

const storageKey = 'sluice.credential';

/** A credential lasts as long as its tab. Tabs hand it to one another, so that a link opens without signing in again. */
const tabs = new BroadcastChannel(storageKey);
type Word = { say: 'ask' } | { say: 'answer'; credential: Credential } | { say: 'leave' };
const tell = (word: Word) => tabs.postMessage(word);

export const session = new Cell<Session>({
  credential: JSON.parse(sessionStorage.getItem(storageKey) ?? 'null') ?? undefined,
});

export function setSession(next: Session): void {
  sessionStorage.setItem(storageKey, JSON.stringify(next.credential ?? null));
  session.set(next);
}

/** Takes a token as it is pasted: with spaces around it, or as the header that carries it. */
export function signInWith(text: string): void {
  const token = text.trim().replace(/^Bearer\s+/i, '');
  const fitsInHeader = /^[!-~]+$/.test(token);
  setSession(fitsInHeader ? { credential: { token } } : { problem: 'a token is one word of plain ASCII' });
}

export function signOut(): void {
  setSession({});
  tell({ say: 'leave' });
}

/** A browser sends no fragment to a server. It leaves the address at once, so that no shared link carries it. */
function takeTokenFromAddress(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  signInWith(token);
}

export function startSession(): void {
  takeTokenFromAddress();
  addEventListener('hashchange', takeTokenFromAddress);
  tabs.onmessage = ({ data }: MessageEvent<Word>) => {
    const { credential } = session.get();
    // A refresh token may be good for one use only, and so stays in its tab.
    if (data.say === 'ask' && credential) tell({ say: 'answer', credential: { token: credential.token } });
    if (data.say === 'answer' && !credential) setSession({ credential: data.credential });
    if (data.say === 'leave') setSession({});
  };
  if (!session.get().credential) tell({ say: 'ask' });
}
