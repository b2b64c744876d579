# oTree's pins clash with FastAPI's, so it gets an environment of its own. Its bots need requests.
python -m venv "$VIRTUAL_ENV/otree"
"$VIRTUAL_ENV/otree/bin/python" -m pip install --quiet requests \
    -r src/counterfoil/evaluation/study/kit/requirements.txt
export OTREE="$VIRTUAL_ENV/otree/bin/otree"
