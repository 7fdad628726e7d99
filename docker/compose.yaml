name: workbench

x-service: &service
  image: hadoop-workbench
  pull_policy: never
  init: true
  volumes:
    - state:/var/lib/workbench

# Each role waits for the others that it needs, so none has to be started before another.
services:
  namenode:
    <<: *service
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        BASE: ${WORKBENCH_BASE_IMAGE:-debian:bookworm-slim}
        USER_ID: ${WORKBENCH_USER_ID:-1000}
    command: workbench cluster run namenode
    ports: ["127.0.0.1:9870:9870"]

  # The host reads and writes every file through this one, since scaled workers have no fixed port.
  datanode:
    <<: *service
    command: workbench cluster run datanode
    ports: ["127.0.0.1:9864:9864"]

  resourcemanager:
    <<: *service
    command: workbench cluster run resourcemanager
    ports: ["127.0.0.1:8088:8088"]

  worker:
    <<: *service
    command: workbench cluster run worker

  historyserver:
    <<: *service
    command: workbench cluster run historyserver
    ports: ["127.0.0.1:19888:19888"]

  hiveserver:
    <<: *service
    command: workbench cluster run hiveserver
    ports: ["127.0.0.1:10000:10000"]

  lab:
    <<: *service
    container_name: workbench-lab
    command: workbench cluster run lab
    ports: ["127.0.0.1:8888:8888"]
    volumes:
      - state:/var/lib/workbench
      - ${WORKBENCH_NOTEBOOKS:-../notebooks}:/home/workbench/notebooks

volumes:
  state:

networks:
  default:
    # It ends up in host names, and Java refuses the underscore that Compose would put there.
    name: ${COMPOSE_PROJECT_NAME}
