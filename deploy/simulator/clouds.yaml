# The simulator's built-in accounts, at the name and port that docker-compose.yml gives it.
clouds:
  sim:
    auth:
      auth_url: http://simulator:5000/identity/v3
      username: lab
      password: lab
      project_name: lab
      user_domain_name: Default
      project_domain_name: Default
  sim-admin:
    auth:
      auth_url: http://simulator:5000/identity/v3
      username: admin
      password: admin
      project_name: admin
      user_domain_name: Default
      project_domain_name: Default
