; The Windows installer, for Inno Setup 6.3 or later. After packaging/freeze.py:
;   iscc /DVersion=2.0.0 packaging\cutscore.iss
; It needs no administrator and no network. Uninstalling leaves cases and preferences alone.

#ifndef Version
  #error Give the version, as in /DVersion=2.0.0
#endif

[Setup]
AppId=Cutscore
AppName=Cutscore
AppVersion={#Version}
DefaultDirName={autopf}\Cutscore
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
PrivilegesRequiredOverridesAllowed=dialog
; Qt 6 needs Windows 10, version 1809.
MinVersion=10.0.17763
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
SetupIconFile=..\build\cutscore.ico
UninstallDisplayIcon={app}\cutscore-window.exe
OutputDir=..\dist
OutputBaseFilename=cutscore-{#Version}-setup
SolidCompression=yes
WizardStyle=modern

[Tasks]
Name: "desktopicon"; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "..\dist\cutscore\*"; DestDir: "{app}"; Flags: ignoreversion recursesubdirs

[Icons]
Name: "{autoprograms}\Cutscore"; Filename: "{app}\cutscore-window.exe"
Name: "{autodesktop}\Cutscore"; Filename: "{app}\cutscore-window.exe"; Tasks: desktopicon

[Registry]
Root: HKA; Subkey: "Software\Classes\.cutscore"; ValueType: string; ValueData: "Cutscore.File"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\.cutscore-review"; ValueType: string; ValueData: "Cutscore.File"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Cutscore.File"; ValueType: string; ValueData: "Cutscore file"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Cutscore.File\DefaultIcon"; ValueType: string; ValueData: "{app}\cutscore-window.exe,0"
Root: HKA; Subkey: "Software\Classes\Cutscore.File\shell\open\command"; ValueType: string; ValueData: """{app}\cutscore-window.exe"" open ""%1"""

[Run]
Filename: "{app}\cutscore-window.exe"; Description: "{cm:LaunchProgram,Cutscore}"; Flags: nowait postinstall skipifsilent
