; An installer that calls our hooks where Tauri's does. Its one program is the word "new".

Target amd64-unicode
RequestExecutionLevel user
OutFile "${OUTPUT}"
AutoCloseWindow true

!include MUI2.nsh
!include "../../src-tauri/installer.nsh"
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Function .onInit
  ${If} $INSTDIR == ""
    StrCpy $INSTDIR "$LOCALAPPDATA\positron-codex"
  ${EndIf}
FunctionEnd

Section
  SetOutPath $INSTDIR
  !insertmacro NSIS_HOOK_PREINSTALL
  FileOpen $0 "$OUTDIR\positron-codex.exe" w
  FileWrite $0 "new"
  FileClose $0
SectionEnd
