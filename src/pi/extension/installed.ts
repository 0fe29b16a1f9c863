// `glla pi install` writes this file anew, with its own version and path.

export const VERSION: string = "";
export const INSTALLER: string = "";
