; Hooks for Tauri's Windows installer, which would put the programs in the folder of our settings.

!define MUI_CUSTOMFUNCTION_GUIINIT ChooseProgramFolder

Function ChooseProgramFolder
  ; Programs that are there already stay, as agents have been set up with their paths.
  ${If} $INSTDIR == "$LOCALAPPDATA\positron-codex"
  ${AndIfNot} ${FileExists} "$INSTDIR\positron-codex.exe"
    StrCpy $INSTDIR "$LOCALAPPDATA\Programs\positron-codex"
  ${EndIf}
FunctionEnd

!macro NSIS_HOOK_PREINSTALL
  ${If} ${Silent}
    Call ChooseProgramFolder
    SetOutPath $INSTDIR
  ${EndIf}
!macroend
