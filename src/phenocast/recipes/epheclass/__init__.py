"""EPheClass: consensus selection and dynamic ensembles."""
