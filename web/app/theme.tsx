const storageKey = 'sluice.theme';
const themes = { system: 'System theme', light: 'Light', dark: 'Dark' };

const storedTheme = (): string => localStorage.getItem(storageKey) ?? 'system';

export function applyTheme(): void {
  document.documentElement.dataset.theme = storedTheme();
}

export function ThemeSelect() {
  const choose = (theme: string) => {
    localStorage.setItem(storageKey, theme);
    applyTheme();
  };
  return (
    <select
      className="theme-select"
      aria-label="Theme"
      defaultValue={storedTheme()}
      onChange={({ target }) => choose(target.value)}
    >
      {Object.entries(themes).map(([theme, name]) => (
        <option key={theme} value={theme}>
          {name}
        </option>
      ))}
    </select>
  );
}
