# `make train` and `make test` each set up .venv first. VENV=path uses another environment's folder.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# For `make bundle`: the folder of public files. Without it, the results that need them are left out.
DATA ?=
PEOPLE ?= $(if $(DATA),--angles $(DATA)/people/schwartz2008/curves.csv --trial $(DATA)/overground_walk)
CHILD ?= $(if $(DATA),--measured child=$(DATA)/people/leuven_cp1)
BUNDLE = $(BIN)/python -m tools.bundle $(if $(DATA),--data $(DATA))
INSTALL = $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Installing compiles nothing, so Python must keep what it compiles on import. Containers often forbid that.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test lint bundle

train: $(VENV)/.core
	$(BIN)/python -m exo.train --model crippled_knee

test: $(VENV)/.all
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --nbmake tests notebooks

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each step goes on from where it stopped. All start from the healthy walkers, and a verdict reads the scorecard and the noise.
bundle: $(VENV)/.all
	$(BUNDLE) benjasim benjasim_imitating benjasim_stairs_up benjasim_stairs_down benjasim_sit_to_stand
	$(BUNDLE) benjasim_from_scratch benjasim_restarted benjasim_rigid
	$(BIN)/python -m exo.replicate --seeds 3 --out runs/replication
	cp runs/replication/scorecard.csv data/results/
	cp runs/replication/checks.csv data/results/scorecard_checks.csv
	cp runs/replication/figures/scorecard.png docs/images/
	$(BIN)/python -m exo.study noise
	$(BIN)/python -m tools.checks noise
	$(BUNDLE)
	$(BIN)/python -m exo.study limps $(CHILD)
	$(BIN)/python -m tools.checks limps
	$(BIN)/python -m exo.study baselines
	$(BIN)/python -m tools.checks baselines
	$(BIN)/python -m exo.study activities
	$(BIN)/python -m exo.study least_strength
	cp runs/studies/activities_checks.csv runs/studies/least_strength_checks.csv data/results/
	$(BIN)/python -m exo.calibrate --out runs/calibration $(PEOPLE)
	cp runs/calibration/calibration.csv data/results/
	cp runs/bundle/crippled_knee/figures/device_torques.png docs/images/crippled_knee_torques.png
	cp runs/bundle/hip_design/front.png docs/images/hip_front.png
	$(BIN)/python -m exo.play --model paralysed_knee --condition unassisted assisted --seed 1 --skip 4 --seconds 2.4 \
		--height 400 --fps 20 --video docs/images/paralysed_knee.gif --overwrite
	$(BIN)/python -m tools.docs.generate

$(VENV)/.core: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

# After the core, as a user would add them: some versions of the extras overwrite MuJoCo only in this order.
$(VENV)/.all: $(VENV)/.core
	$(INSTALL) --editable '.[dev,myosuite,onnx,opensim,tune]'
	$(BIN)/python -m compileall -q -j 0 -x 'rllib|serve|llm|/data/' $(VENV)/lib/python*/site-packages/ray  # or its first start can time out
	touch $@
