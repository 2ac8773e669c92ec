import icon from '../assets/icon.svg';

export const Logo = () => (
  <span className="logo">
    <img src={icon} alt="" />
    Sluice
  </span>
);
