"""Telling a model which language to write in."""

# Small models follow a language's name better than its code. Any other value is passed on as it is.
_NAMES = {
    "ar": "Arabic",
    "ca": "Catalan",
    "cs": "Czech",
    "da": "Danish",
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fi": "Finnish",
    "fr": "French",
    "he": "Hebrew",
    "hi": "Hindi",
    "id": "Indonesian",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "nl": "Dutch",
    "no": "Norwegian",
    "pl": "Polish",
    "pt": "Portuguese",
    "ru": "Russian",
    "sv": "Swedish",
    "tr": "Turkish",
    "uk": "Ukrainian",
    "vi": "Vietnamese",
    "zh": "Chinese",
}


def language_rule(language: str | None) -> str:
    """Return the instruction for the config's `language`, which is a code such as `pt-BR`, or a name."""
    if not language:
        return "Write in the language of the owner's prompt."
    name = _NAMES.get(language.replace("_", "-").partition("-")[0].lower())
    if name:
        language = f"{name} ({language})"
    return f"Write in {language}, whatever the language of the prompt or the data. Never translate SKIP."
