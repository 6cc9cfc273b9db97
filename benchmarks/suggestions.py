"""Hides aliases that are known, and counts how many the suggestions bring back.

    python -m benchmarks.suggestions FILE

FILE has the tweets of the Republican debate of August 2015. Each candidate keeps only the surname.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import studies
from benchmarks.clicking import print_table
from labeling.names import comparable
from webapp.targets import suggestions

# The candidates' accounts and their campaigns' hashtags.
HIDDEN = {
    "Donald Trump": "@realDonaldTrump #Trump2016 #MakeAmericaGreatAgain",
    "Jeb Bush": "@JebBush #Jeb2016 #AllInForJeb",
    "Scott Walker": "@ScottWalker #Walker16",
    "Mike Huckabee": "@GovMikeHuckabee #ImWithHuck",
    "Ben Carson": "@RealBenCarson #BC2DC16",
    "Ted Cruz": "@tedcruz @SenTedCruz #CruzCrew",
    "Marco Rubio": "@marcorubio #Rubio2016",
    "Rand Paul": "@RandPaul #StandWithRand",
    "Chris Christie": "@ChrisChristie @GovChristie #TellingItLikeItIs",
    "John Kasich": "@JohnKasich #Kasich4Us",
    "Carly Fiorina": "@CarlyFiorina #Carly2016",
}


def report(file, folder):
    settings, text = studies.Settings(folder), file.read_text().lower()
    studies.tagvote(settings, "new", studies.PROJECT, "--language", "en")
    surnames = (f"--set={name}={name.split()[1]}" for name in HIDDEN)
    studies.tagvote(settings, "targets", studies.PROJECT, *surnames)
    studies.tagvote(settings, "import", studies.PROJECT, file, "--author", "author", "--target", "")
    with studies.opened(settings) as project:
        found = suggestions.current(project)["suggestions"]
    rows, places = [], []
    for name, hidden in HIDDEN.items():
        listed = [each["term"] for each in found if each["target"] == name]
        place = {comparable(term): at for at, term in enumerate(listed, 1)}
        own = {term: place.get(comparable(term)) for term in hidden.split() if term.lower() in text}
        places += own.values()
        rows.append([name, " ".join(term for term in own if not own[term]), ", ".join(listed)])
    print_table(["Target", "Missed", "Suggested"], rows)
    back = list(filter(None, places))
    print(
        f"Of {len(places)} in the file, {len(back)} came back, {sum(at <= 3 for at in back)} in the first 3."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    with TemporaryDirectory() as temporary:
        report(parser.parse_args().file, Path(temporary))
