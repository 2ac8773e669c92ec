/** Whether nobody on the way can read or alter what is sent: it has TLS, or never leaves this machine. */
export const isPrivateChannel = ({ protocol, hostname }: URL): boolean =>
  protocol === 'https:' || (protocol === 'http:' && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname));
