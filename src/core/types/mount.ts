/** Present on a watched share: the zones in which a write would show here, and those in which a write here shows. */
export interface Zones {
  seen: number[];
  shown: number[];
}

export interface Mount {
  source: string;
  target: string;
  writable?: boolean;
  /** A share is mounted as its owner's, and as the scratch space is: nosuid, nodev and mostly noexec. */
  share?: { zones?: Zones; /** `DEVICE:INODE` of the folder that was checked. */ identity: string };
}

/** Something that a later turn loads or the host runs. The path is as it was written, links and all. */
export interface ProtectedPath {
  path: string;
  what: string;
  /** No turn may read it either. */
  hidden?: true;
}
