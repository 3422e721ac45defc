"""Batched physics: the muscles and skeletons of many walkers, stepped together.

`physics` says what an environment needs of a back end, and there are two. `twin` is the fast one, on which every
policy trains. `myosuite` is MyoSuite's full MyoLeg model, which checks it. `metabolism` estimates what the muscles
spend, and `kernels/` holds the compiled arithmetic.
"""
